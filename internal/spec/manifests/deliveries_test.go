package manifests

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func kustomizationOf(name, spec string) string {
	return "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: " + name + "}\nspec:\n" + indent(spec) + "\n"
}

func applicationOf(name, spec string) string {
	return "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: " + name + "}\nspec:\n" + indent(spec) + "\n"
}

const (
	aLocalQueue   = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: LocalQueue\nmetadata: {name: q}\n"
	aClusterQueue = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata: {name: c}\nspec:\n  quota: 8\n"
	jsonPatch     = "patches:\n- target: {kind: ClusterQueue, name: c}\n  patch: |\n    - op: replace\n      path: /spec/quota\n      value: 64"
	mergePatch    = "patches:\n- patch: |\n    apiVersion: kueue.x-k8s.io/v1beta2\n    kind: ClusterQueue\n    metadata: {name: c}\n    spec: {quota: 64}"
)

// queuesIn lists Kueue's objects, with the quota and its position, and the label team.
func queuesIn(set *Set) (queues []string) {
	for _, document := range set.Documents {
		if groupOf(document) != "kueue.x-k8s.io" {
			continue
		}
		text, _ := nameOf(document)
		if quota := document.Get("spec", "quota"); quota != nil {
			text += " " + quota.Text() + " " + quota.String()
		}
		queues = append(queues, strings.TrimSpace(text+" "+document.Get("metadata", "labels", "team").Text()))
	}
	return queues
}

func TestDeliveries(t *testing.T) {
	const unchanged, patched = "ClusterQueue c 8 q/c.yaml:5", "ClusterQueue c 64 d.yaml:12"
	for name, c := range map[string]struct {
		owners       string
		more         map[string]string
		want, warned []string
	}{
		"two target namespaces": {
			owners: kustomizationOf("a", "path: ./q\ntargetNamespace: a") + kustomizationOf("b", "path: ./q\ntargetNamespace: b"),
			want:   []string{unchanged, "LocalQueue a/q", "LocalQueue b/q"},
		},
		"a JSON patch":  {owners: kustomizationOf("a", "path: q\n"+jsonPatch), want: []string{patched, "LocalQueue q"}},
		"a merge patch": {owners: kustomizationOf("a", "path: q\n"+mergePatch), want: []string{patched, "LocalQueue q"}},
		"the folder's own kustomization": {
			owners: kustomizationOf("a", "path: q\n"+jsonPatch+"\nnamePrefix: new-\ntargetNamespace: a"),
			more:   map[string]string{"q/kustomization.yaml": "resources: [c.yaml, l.yaml]\nnamePrefix: old-\nnamespace: old"},
			want:   []string{"ClusterQueue new-c 64 d.yaml:12", "LocalQueue a/new-q"},
		},
		"a suffix and labels": {
			owners: kustomizationOf("a", "path: q\nnameSuffix: -x\ncommonMetadata: {labels: {team: a}}"),
			want:   []string{"ClusterQueue c-x 8 q/c.yaml:5 a", "LocalQueue q-x a"},
		},
		"a component": {
			owners: kustomizationOf("a", "path: q\ncomponents: [../big]"),
			more: map[string]string{
				"big/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: p.yaml}]",
				"big/p.yaml":             strings.Replace(aClusterQueue, "quota: 8", "quota: 64", 1),
			},
			want: []string{"ClusterQueue c 64 big/p.yaml:5", "LocalQueue q"},
		},
		"each one's own variables": {
			owners: kustomizationOf("a", "path: v\ntargetNamespace: a\npostBuild: {substitute: {N: one}}") + kustomizationOf("b", "path: v\ntargetNamespace: b\npostBuild: {substitute: {N: two}}"),
			more:   map[string]string{"v/l.yaml": strings.Replace(aLocalQueue, "name: q", "name: '${N}'", 1)},
			want:   []string{unchanged, "LocalQueue q", "LocalQueue a/one", "LocalQueue b/two"},
		},
		"one that patches another": {
			owners: kustomizationOf("top", "path: teams\npostBuild: {substitute: {N: a}}\npatches:\n- target: {kind: Kustomization}\n  patch: |\n    - {op: add, path: /spec/targetNamespace, value: '${N}'}"),
			more:   map[string]string{"teams/a.yaml": kustomizationOf("a", "path: q")},
			want:   []string{unchanged, "LocalQueue a/q"},
		},
		"the whole repository": {
			owners: kustomizationOf("a", "sourceRef: {name: flux-system}\n"+jsonPatch), want: []string{patched, "LocalQueue q"},
		},
		"another repository": {
			owners: kustomizationOf("a", "path: ./\nsourceRef: {name: team}\ntargetNamespace: a"),
			want:   []string{unchanged, "LocalQueue q"}, warned: []string{"not-applied/Kustomization/a/path d.yaml:6"},
		},
		"a folder of the same name": {
			owners: kustomizationOf("a", "path: q\ntargetNamespace: a"), more: map[string]string{"x/q/l.yaml": aLocalQueue},
			want: []string{unchanged, "LocalQueue a/q", "LocalQueue q"},
		},
		"two destinations": {
			owners: applicationOf("a", "source: {path: q}\ndestination: {namespace: a}") + applicationOf("b", "sources: [{path: r}]\ndestination: {namespace: b}"),
			more:   map[string]string{"r/l.yaml": aLocalQueue, "r/c.yaml": aClusterQueue, "r/m.yaml": strings.Replace(aLocalQueue, "name: q", "name: q, namespace: own", 1)},
			want:   []string{unchanged, "LocalQueue a/q", "LocalQueue b/q", "LocalQueue own/q"},
		},
		"an Application's options": {
			owners: applicationOf("a", "source: {path: q, kustomize: {namespace: k, commonLabels: {team: a}}}\ndestination: {namespace: a}") +
				applicationOf("b", "source: {path: q, kustomize: {commonLabels: {team: b}}}\ndestination: {namespace: b}"),
			want: []string{unchanged + " b", "LocalQueue k/q a", "LocalQueue b/q b"},
		},
		"a plugin": {
			owners: applicationOf("a", "source: {path: q, plugin: {}}"),
			want:   []string{unchanged, "LocalQueue q"}, warned: []string{"not-applied/Application/a/plugin d.yaml:6"},
		},
		"an ApplicationSet": {
			owners: "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: s}\nspec:\n  generators: []\n  template: {spec: {source: {path: '{{path}}'}}}",
			want:   []string{unchanged, "LocalQueue q"}, warned: []string{"not-applied/ApplicationSet/s/generators d.yaml:5"},
		},
		"a chart from afar": {
			owners: strings.Replace(release, "valuesFrom: [{kind: ConfigMap, name: values}]", "postRenderers: [{kustomize: {}}]", 1),
			want:   []string{unchanged, "LocalQueue q"}, warned: []string{"not-applied/HelmRelease/kueue/postRenderers d.yaml:5"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"d.yaml": c.owners, "q/c.yaml": aClusterQueue, "q/l.yaml": aLocalQueue}
			maps.Copy(files, c.more)
			set, err := readRepository(t, files, Repository{})
			require.NoError(t, err)
			assert.ElementsMatch(t, c.want, queuesIn(set))
			assert.Equal(t, c.warned, warned(set))
		})
	}

	_, err := readRepository(t, map[string]string{"d.yaml": kustomizationOf("a", "path: q\n"+strings.Replace(jsonPatch, "/spec/", "/none/", 1)), "q/c.yaml": aClusterQueue}, Repository{})
	assert.ErrorContains(t, err, "d.yaml:2: the Kustomization a cannot be applied to q")
}

func TestPostRenderers(t *testing.T) {
	needsHelm(t)
	set, err := readRepository(t, map[string]string{
		"queues/Chart.yaml": chartOf("queues", ""), "queues/templates/c.yaml": aClusterQueue,
		"r.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: r}\nspec:\n  chart: {spec: {chart: ./queues, sourceRef: {kind: GitRepository}}}\n" +
			"  postRenderers:\n  - kustomize:\n" + indent(indent(indent(jsonPatch))),
	}, Repository{})
	require.NoError(t, err)
	assert.Equal(t, []string{"ClusterQueue c 64 r.yaml:13"}, queuesIn(set))
	assert.Empty(t, set.Warnings)
}
