package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// hideProfileSecrets hides each parameter, setting and chart value whose key is the name of a credential.
func hideProfileSecrets(secrets *redact.Secrets, settings profile.Profile) {
	values := []any{settings.Params}
	for _, each := range settings.Components {
		values = append(values, each.Settings, each.Install.Values)
	}
	forEachValue(values, "", func(key, value string) {
		if redact.IsCredentialName(key) {
			secrets.Add(value)
		}
	})
}

// hideScenarioSecrets hides the values of the Secrets that the runs write, before the first one begins.
// It also hides each parameter that is a part of such a value, as a password is of a connection string.
func hideScenarioSecrets(secrets *redact.Secrets, runs []scenario.Run, settings profile.Profile) {
	written := lists.FlatMap(runs, func(run scenario.Run) []string { return engine.WrittenSecrets(run, settings) })
	for _, secret := range written {
		secrets.Add(secret)
	}
	forEachValue(settings.Params, "", func(_, value string) {
		if slices.ContainsFunc(written, func(secret string) bool { return strings.Contains(secret, value) }) {
			secrets.Add(value)
		}
	})
}

// forEachValue calls visit for each string and integer nested in value, with the nearest enclosing key.
func forEachValue(value any, key string, visit func(key, value string)) {
	switch v := value.(type) {
	case map[string]any:
		for key, field := range v {
			forEachValue(field, key, visit)
		}
	case []any:
		for _, item := range v {
			forEachValue(item, key, visit)
		}
	case string, int64:
		visit(key, fmt.Sprint(v))
	}
}
