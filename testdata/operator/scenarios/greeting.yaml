apiVersion: example.com/v1
kind: Greeting
metadata: {name: "${{ with.name.lowerAscii() }}"}
spec: {name: "${{ with.name }}"}
