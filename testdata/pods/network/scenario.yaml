description: A pod reaches another by the names of its Services, but only once the other pod is ready.
steps:
  - apply:
      - {apiVersion: v1, kind: Service, metadata: {name: proxied}, spec: {selector: {name: server}, ports: [{port: 80, targetPort: 8000}]}}
      - {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {selector: {name: server}, clusterIP: None}}
  - apply: ../pod.yaml
    with:
      name: server
      script: >-
        sleep 4; exec perl -MIO::Socket::INET -e 'my $s = IO::Socket::INET->new(LocalPort => 8000, Listen => 5);
        while (my $c = $s->accept) { print $c "hello\n" }'
      readiness: {tcpSocket: {port: 8000}, periodSeconds: 1}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running, conditions: [{type: Ready, status: "False"}]}}
  - apply: ../pod.yaml
    with:
      name: client
      script: |
        until getent hosts headless >/dev/null; do sleep 0.2; done
        echo "$(head -1 </dev/tcp/headless/8000) $(head -1 </dev/tcp/proxied.${{ namespace }}.svc/80)"
        echo "interfaces:" $(grep -o '^ *[a-z0-9]*:' /proc/net/dev | sort)
  - logs: {apiVersion: v1, kind: Pod, metadata: {name: client}}
    pattern: '^hello hello\ninterfaces:.* eth0:'
