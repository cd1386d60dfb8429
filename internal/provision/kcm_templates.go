package provision

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// copyTemplate copies one of the kcm manager's ClusterTemplates into the scenario's namespace, under the name in with.name. with.chart selects the template,
// either by the name of its chart or by its own name, which ends in a version.
func copyTemplate(ctx context.Context, scene *hook.Scene) error {
	name, _ := scene.Args["name"].(string)
	chart, _ := scene.Args["chart"].(string)
	if name == "" || chart == "" {
		return errors.New("with.name must name the copy, and with.chart a chart or a template of the manager")
	}
	system := scene.Profile.Components[kcm].Namespace
	// Skip the lookup for the fake, which has no templates of its own and recognizes a chart by its name.
	if !scene.Faked(kcm) {
		templates, err := scene.Client.List(ctx, kube.Scope{Kind: capi.ClusterTemplate, Namespace: system})
		if err != nil {
			return err
		}
		if chart, err = newestTemplate(templates, chart); err != nil {
			return fmt.Errorf("in the namespace %s: %w", system, err)
		}
	}
	template := kube.NewObject(capi.ClusterTemplate, scene.Namespace, name)
	template.SetLabels(scene.Labels)
	// The manager names each HelmChart after its template.
	template.Object["spec"] = map[string]any{"helm": map[string]any{"chartRef": map[string]any{"kind": "HelmChart", "name": chart, "namespace": system}}}
	_, err := scene.Client.Create(ctx, template)
	return err
}

// newestTemplate returns wanted if a template has that name. Otherwise it returns the name of the template with the highest version of the chart wanted.
func newestTemplate(templates []*kube.Object, wanted string) (string, error) {
	var found string
	var charts []string
	highest := version.MajorMinor(0, 0)
	for _, template := range templates {
		if template.GetName() == wanted {
			return wanted, nil
		}
		chart := kube.Field[string](template, "spec", "helm", "chartSpec", "chart")
		charts = append(charts, chart)
		own, err := version.ParseSemantic(kube.Field[string](template, "spec", "helm", "chartSpec", "version"))
		if chart == wanted && err == nil && own.AtLeast(highest) {
			found, highest = template.GetName(), own
		}
	}
	if found == "" {
		return "", fmt.Errorf("no ClusterTemplate has the name or the chart %q; %s", wanted, yamlfile.Suggest(wanted, charts))
	}
	return found, nil
}
