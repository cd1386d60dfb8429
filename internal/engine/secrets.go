package engine

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

const hidden = "[hidden]"

// secrets are the texts that no message, report or evidence may hold.
type secrets struct {
	mu     sync.Mutex
	values map[string]bool
}

// learn takes the values of a Secret, and ignores other objects.
func (s *secrets) learn(object *kube.Object) {
	if object.GetKind() != kube.Secret.Kind {
		return
	}
	for _, value := range kube.Field[map[string]any](object, "stringData") {
		text, _ := value.(string)
		s.add(text)
	}
	for _, value := range kube.Field[map[string]any](object, "data") {
		encoded, _ := value.(string)
		if text, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			s.add(string(text))
		}
	}
}

// add hides a text and each of its lines, because YAML and JSON break a long text up. It leaves out very short texts
// and lines as common as "kind: Config", because replacing them everywhere would show what they are.
func (s *secrets) add(secret string) {
	const shortest, shortestLine, shortestField = 4, 8, 16
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(strings.TrimSpace(secret)) < shortest {
		return
	}
	if s.values == nil {
		s.values = map[string]bool{}
	}
	s.addSpellings(strings.TrimSpace(secret))
	s.values[base64.StdEncoding.EncodeToString([]byte(secret))] = true
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestField || len(line) >= shortestLine && !strings.Contains(line, ":") {
			s.addSpellings(line)
		}
	}
}

// addSpellings also hides the text escaped once and twice, because a message may quote a field that holds JSON.
func (s *secrets) addSpellings(text string) {
	data, _ := json.Marshal(text)
	for _, spelling := range []string{text, jsonEscaper.Replace(text), string(data[1 : len(data)-1])} {
		s.values[spelling] = true
		s.values[jsonEscaper.Replace(spelling)] = true
	}
}

func (s *secrets) redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range slices.SortedFunc(maps.Keys(s.values), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	return text
}

var jsonEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\r", `\r`)

// scrub returns a copy of a value without secrets: neither known ones, nor the data of any Secret inside it.
func (s *secrets) scrub(value any) any {
	switch v := value.(type) {
	case string:
		return s.redact(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = s.scrub(item)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, field := range v {
			switch {
			case key == "managedFields", key == "kubectl.kubernetes.io/last-applied-configuration":
			case v["kind"] == kube.Secret.Kind && (key == "data" || key == "stringData"):
				fields[key] = hidden
			default:
				fields[key] = s.scrub(field)
			}
		}
		return fields
	}
	return value
}

// redactResult hides the secrets in each text of a result that a scenario or a cluster can fill.
func (s *secrets) redactResult(result report.Scenario) report.Scenario {
	result.Description, result.Reason = s.redact(result.Description), s.redact(result.Reason)
	result.Warnings, result.Steps, result.Tracks = slices.Clone(result.Warnings), slices.Clone(result.Steps), slices.Clone(result.Tracks)
	for i, warning := range result.Warnings {
		result.Warnings[i] = s.redact(warning)
	}
	for i, step := range result.Steps {
		result.Steps[i].Name, result.Steps[i].Reason = s.redact(step.Name), s.redact(step.Reason)
	}
	for i, track := range result.Tracks {
		result.Tracks[i].Name = s.redact(track.Name)
	}
	return result
}

// learnWrittenSecrets takes the values of the scenario's Secrets before it begins, because go test prints the steps' names first.
func (r *Run) learnWrittenSecrets() {
	var previewed *preview
	for _, step := range r.AllSteps() {
		for _, object := range step.Objects {
			if object.Body["kind"] != kube.Secret.Kind {
				continue
			}
			if previewed == nil {
				previewed = new(newPreview(r.Run, r.initialVars(r.options.Profile.RunsContainers)))
			}
			vars := previewed.objectVars(object, previewed.stepVars(step))
			secret := kube.NewObject(kube.Secret, "", "")
			for _, field := range []string{"data", "stringData"} {
				if entries, isMap := object.Body[field].(map[string]any); isMap {
					secret.Object[field] = renderKnown(entries, vars)
				} else {
					secret.Object[field] = renderOrUnknown(object.Body[field], vars)
				}
			}
			r.secrets.learn(secret)
		}
	}
}
