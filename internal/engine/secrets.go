package engine

import (
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// WrittenSecrets returns the values of the Secrets in a scenario's steps, as far as they are known without a cluster.
func WrittenSecrets(run scenario.Run, settings profile.Profile) []string {
	return config{Run: run, options: Options{Profile: settings}, id: "no-scenario", namespace: "no-namespace"}.writtenSecrets()
}

func (c config) writtenSecrets() (values []string) {
	var previewed *preview
	for _, step := range c.AllSteps() {
		for _, object := range step.Objects {
			for _, template := range secretTemplates(object.Body) {
				if previewed == nil {
					previewed = new(newPreview(c.Run, c.initialVars(c.options.Profile.RunsContainers)))
				}
				values = append(values, redact.SecretValues(renderSecret(template, previewed.objectVars(object, previewed.stepVars(step))))...)
			}
		}
	}
	return values
}

// secretTemplates returns the parts of a manifest that may be Secrets. It searches at any depth, because an AppWrapper can wrap a Secret.
// An environment variable with a name such as HF_TOKEN counts as a Secret if its value contains an expression.
func secretTemplates(value any) (found []map[string]any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			found = append(found, secretTemplates(item)...)
		}
	case map[string]any:
		if v["kind"] != nil && v["kind"] != kube.ConfigMap.Kind && (v["data"] != nil || v["stringData"] != nil) {
			return []map[string]any{v}
		}
		name, _ := v["name"].(string)
		if text, _ := v["value"].(string); redact.IsCredentialName(name) && strings.Contains(text, "${{") {
			return []map[string]any{{"kind": kube.Secret.Kind, "stringData": map[string]any{"value": text}}}
		}
		for _, field := range v {
			found = append(found, secretTemplates(field)...)
		}
	}
	return found
}

// renderSecret renders each entry separately, so that an entry that cannot be evaluated yet does not make the other entries unknown.
func renderSecret(template map[string]any, vars expr.Vars) map[string]any {
	secret := map[string]any{}
	for _, field := range []string{"kind", "data", "stringData"} {
		if entries, isMap := template[field].(map[string]any); isMap {
			secret[field] = renderKnown(entries, vars)
		} else {
			secret[field] = renderOrUnknown(template[field], vars)
		}
	}
	return secret
}
