package kueueconfig

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const (
	v1beta1 = "apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\n"
	v1beta2 = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"
	sharing = v1beta2 + "fairSharing: {}\n"
	gates   = "controllerManager: {featureGates: [{name: A, enabled: true}]}\n"

	helmRelease = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: kueue, namespace: flux}\n"
	application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\n"
	configMap   = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m, namespace: flux}\n"
	deployment  = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d, namespace: batch}\n"
)

// under nests YAML text below a space-separated path of keys. A key that ends in | holds the text as a block scalar.
func under(path, text string) string {
	key, rest, _ := strings.Cut(path, " ")
	if rest != "" {
		text = under(rest, text)
	}
	key, isBlock := strings.CutSuffix(key, "|")
	return key + map[bool]string{false: ":\n  ", true: ": |\n  "}[isBlock] + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}

var values = under("managerConfig controllerManagerConfigYaml|", sharing)

func find(t *testing.T, text string) (*Config, error) {
	t.Helper()
	documents, err := yamlfile.Read("f", strings.NewReader(text))
	require.NoError(t, err)
	return Find(documents)
}

func TestFind(t *testing.T) {
	for name, c := range map[string]struct {
		text, field, namespace string
		line                   int
	}{
		"alone":            {sharing, "fairSharing", "", 3},
		"a ConfigMap":      {configMap + under("data config.yaml|", sharing), "fairSharing", "flux", 8},
		"one line of text": {configMap + `data: {a: "apiVersion: config.kueue.x-k8s.io/v1beta2\nfairSharing: {}"}`, "fairSharing", "flux", 4},
		"a HelmRelease":    {helmRelease + under("spec", "targetNamespace: batch\n"+under("values", values)), "fairSharing", "batch", 11},
		"an umbrella":      {helmRelease + under("spec values queueing", values), "fairSharing", "flux", 11},
		"its gates":        {helmRelease + under("spec values", gates), "featureGates.A", "flux", 6},
		"valuesFrom":       {configMap + under("data values.yaml|", values) + "---\n" + helmRelease + "spec: {valuesFrom: [{kind: ConfigMap, name: m}]}", "fairSharing", "flux", 10},
		"Argo CD's text":   {application + under("spec", "destination: {namespace: batch}\n"+under("source helm values|", values)), "fairSharing", "batch", 12},
		"Argo CD's object": {application + under("spec source helm valuesObject", values), "fairSharing", "", 11},
		"Argo CD's parameters": {
			application + under("spec source", "chart: kueue\n"+under("helm parameters", "- {name: 'controllerManager.featureGates[0].name', value: A}\n- {name: 'controllerManager.featureGates[0].enabled', value: 'true'}")),
			"featureGates.A", "", 8,
		},
		"a flag":          {deployment + under("spec template spec containers", "- image: r.io/kueue:v1\n  args:\n  - --feature-gates\n  - B=false,A=true"), "featureGates.A", "batch", 11},
		"two that agree":  {sharing + "---\n" + sharing + "webhook: {port: 1}", "fairSharing", "", 7},
		"its own setting": {sharing + "namespace: batch", "fairSharing", "batch", 3},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := find(t, c.text)
			require.NoError(t, err)
			require.NotNil(t, config)
			at, found := config.Document().Find(c.field)
			assert.True(t, found)
			assert.Equal(t, c.line, at.Line)
			assert.Equal(t, c.namespace, config.Namespace)
		})
	}
}

func TestFindSkipsOtherControllers(t *testing.T) {
	for _, text := range []string{
		strings.Replace(helmRelease, "kueue", "jobset", 1) + under("spec values", strings.ReplaceAll(values, "kueue", "jobset")+gates),
		deployment + under("spec template spec containers", "- {name: manager, image: r.io/kueue/kueueviz:v1, args: [--feature-gates=A=true]}"),
		configMap + under("data README|", "See: config.kueue.x-k8s.io: there"),
	} {
		config, err := find(t, text)
		require.NoError(t, err)
		assert.Nil(t, config, text)
	}
}

func install(t *testing.T, text string, own map[string]any) (map[string]any, error) {
	t.Helper()
	config, err := find(t, text)
	if err != nil {
		return nil, err
	}
	kueue, err := config.Install(profile.Component{Namespace: "kueue-system", Settings: own})
	return kueue.Settings, err
}

func TestInstall(t *testing.T) {
	selector := func(lists ...string) string {
		for i, list := range lists {
			lists[i] = "{key: kubernetes.io/metadata.name, operator: NotIn, values: [" + list + "]}"
		}
		return "managedJobsNamespaceSelector: {matchExpressions: [" + strings.Join(lists, ", ") + "]}\n"
	}
	for name, c := range map[string]struct {
		text, want string
		own        map[string]any
	}{
		"addresses":         {text: v1beta2 + "webhook: {port: 1}\nleaderElection: {leaderElect: true}\ninternalCertManagement: {enable: false}\nfeatureGates: {VisibilityOnDemand: true}", want: v1beta2},
		"a key beside them": {text: v1beta2 + "metrics: {bindAddress: ':1', bindAdress: ':2'}", want: v1beta2 + "metrics: {bindAdress: ':2'}"},
		"the profile wins": {
			text: v1beta2 + "featureGates: {A: true, B: true}\nmanageJobsWithoutQueueName: true", want: v1beta2 + "featureGates: {B: true}\nmanageJobsWithoutQueueName: false",
			own: map[string]any{"featureGates": map[string]any{"A": false}, "config": map[string]any{"manageJobsWithoutQueueName": false}},
		},
		"v1beta1, on": {
			text: v1beta1 + "fairSharing: {enable: true}\nwaitForPodsReady: {enable: true}\nqueueVisibility: {updateIntervalSeconds: 5}",
			want: v1beta2 + "fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}\nwaitForPodsReady: {timeout: 5m, blockAdmission: true}",
		},
		"v1beta1, off":          {text: v1beta1 + "fairSharing: {preemptionStrategies: [LessThanInitialShare]}\nwaitForPodsReady: {enable: false}", want: v1beta2},
		"v1beta1, misspelt":     {text: v1beta1 + "fairSharing: {enabled: true}", want: v1beta1 + "fairSharing: {enabled: true}"},
		"v1beta1, a newer key":  {text: v1beta1 + "visibilityServer: {}", want: v1beta1 + "visibilityServer: {}"},
		"another namespace":     {text: v1beta2 + selector("kube-system, batch"), want: v1beta2 + selector("kube-system, batch", "kueue-system")},
		"no namespace of Kueue": {text: v1beta2 + selector("kube-system"), want: v1beta2 + selector("kube-system")},
		"a default elsewhere":   {text: v1beta2 + "namespace: batch", want: v1beta2 + selector("kube-system, batch", "kueue-system")},
		"a plugin's secret": {
			text: v1beta2 + "multiKueue: {clusterProfile: {accessProviders: [{execConfig: {env: [{name: A, value: b}]}}]}}",
			want: v1beta2 + "multiKueue: {clusterProfile: {accessProviders: [{execConfig: {env: [{name: A}]}}]}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			settings, err := install(t, c.text, c.own)
			require.NoError(t, err)
			got, _ := yaml.Marshal(settings["config"])
			assert.YAMLEq(t, "integrations: {frameworks: [batch/job]}\n"+c.want, string(got))
			assert.Equal(t, true, settings["replaceConfig"])
		})
	}

	flag := deployment + under("spec template spec containers", "- {image: kueue, args: [--feature-gates=A=1]}")
	settings, err := install(t, flag, nil)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"config": map[string]any{"featureGates": map[string]any{"A": true}}}, settings)

	for want, text := range map[string]string{
		"f:5: Kueue's Configuration is also at f:1":                        sharing + "---\n" + v1beta2,
		"f:8: feature gates for CLI and configuration cannot both":         flag + "---\n" + v1beta2 + "featureGates: {}",
		`f:3: found "9443" where a whole number belongs`:                   v1beta2 + "webhook: {port: '9443'}",
		`f:4: managedJobsNamespaceSelector should not match the "batch"`:   v1beta2 + "namespace: batch\n" + selector("kube-system, kueue-system"),
		`f:8: the key "kind" appears twice`:                                configMap + under("data controller_manager_config.yaml|", v1beta2+"kind: b"),
		"f:8: Kueue's chart takes controllerManagerConfigYaml as text, so": helmRelease + under("spec values managerConfig controllerManagerConfigYaml", sharing),
	} {
		_, err := install(t, text, nil)
		assert.ErrorContains(t, err, want)
	}
}
