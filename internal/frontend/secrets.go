package frontend

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

func addSecretsOfEnvironment(secrets *redact.Secrets) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case strings.HasSuffix(strings.ToUpper(name), "PROXY"):
			// Add a scheme, because Go also accepts a proxy address without one.
			secrets.AddURLPasswords("http://" + value)
		case name == "KUBECONFIG" && redact.LooksLikeContents(value):
			secrets.Add(value)
		}
	}
}

var (
	// selectionFlag matches the flags that only select scenarios, components, columns, queues or figures. Their values may look like KEY=VALUE, but are not secrets.
	selectionFlag = regexp.MustCompile(`^((test\.)?(run|skip)|labels|skip-labels|feature|skip-features|real|column|map|require)$`)
	// settingStart matches a KEY=VALUE argument for which the user forgot --set.
	settingStart = regexp.MustCompile(`^(\w[-\w]*(\.[^=]*)?=|params\.)`)
)

func secretsOfArguments(args []string) *redact.Secrets {
	secrets := &redact.Secrets{}
	// afterSetting is set for the words that follow a setting, because the shell may have split them off an unquoted value.
	afterSetting, lacksValue := false, false
	for _, each := range splitArguments(args) {
		secrets.AddURLPasswords(each.value)
		_, err := os.Lstat(each.value)
		isPath := err == nil
		isSetting := each.flag == "set" || !isPath && !selectionFlag.MatchString(each.flag) && settingStart.MatchString(each.value)
		switch {
		case isSetting:
			for _, secret := range secretsOfSetting(each.value) {
				secrets.Add(secret)
			}
		case isPath:
		case redact.IsCredentialName(each.flag), redact.LooksLikeContents(each.value) && !selectionFlag.MatchString(each.flag),
			afterSetting && each.flag == "" && (lacksValue || !redact.IsOrdinary(each.value)):
			secrets.Add(each.value)
		}
		afterSetting = isSetting || afterSetting && each.flag == ""
		lacksValue = isSetting && !strings.Contains(strings.TrimSuffix(each.value, "="), "=")
	}
	return secrets
}

var (
	// publicKey matches the parts of a profile that describe a cluster or a release. A scenario cannot use them to pass a credential.
	publicKey = regexp.MustCompile(`^(images|timeouts|nodeSelector|tolerations|namespaces\.labels|runAsUser|runsContainers|require|knownFailures|knownFindings|` +
		`leaseNamespace|simulation|kind|components\.[^.]+\.(version|image|binary|source|namespace|deployment|releases|optIn|install\.(module|kustomize|manifests|chart)))(\.|$)`)
	// namedChoice matches a setting whose value looks like a Kubernetes enum value, such as IgnoreUndeclared.
	namedChoice = regexp.MustCompile(`^components\.[^.]+\.settings\.[^=]*=([A-Z][a-z]{1,11})+$`)
)

// secretsOfSetting returns the parts of one --set that are hidden even if no scenario puts them into a Secret.
// Seatrial cannot know where a value ends up, so it hides each one that is not clearly harmless.
func secretsOfSetting(setting string) (secrets []string) {
	name, text, _ := strings.Cut(setting, "=")
	if end := strings.IndexAny(name, ": "); end >= 0 && strings.HasPrefix(name, "params.") {
		// The user has typed KEY:VALUE or KEY VALUE.
		secrets = append(secrets, strings.TrimSpace(name[end+1:]))
	}
	if !strings.Contains(name, ".") && !publicKey.MatchString(name) && !redact.IsOrdinary(name) && strings.Trim(text, "=") == "" {
		// The user has left out the key.
		secrets = append(secrets, name)
	}
	keys, value, err := run.ParseSet(setting)
	if err != nil {
		return append(secrets, text)
	}
	return append(secrets, secretsOfValue(keys, value)...)
}

func secretsOfValue(keys []string, value *yaml.Node) (secrets []string) {
	for i, child := range value.Content {
		switch {
		case value.Kind != yaml.MappingNode:
			secrets = append(secrets, secretsOfValue(keys, child)...)
		case i%2 == 1:
			secrets = append(secrets, secretsOfValue(append(slices.Clone(keys), value.Content[i-1].Value), child)...)
		}
	}
	if value.Kind != yaml.ScalarNode || value.Value == "" || value.ShortTag() == "!!bool" {
		return secrets
	}
	key := strings.Join(keys, ".")
	isHarmless := publicKey.MatchString(key) || redact.IsOrdinary(value.Value) || namedChoice.MatchString(key+"="+value.Value)
	if isHarmless && !slices.ContainsFunc(keys, redact.IsCredentialName) {
		return nil
	}
	// YAML reads 012345 as the number 5349, and a message may show that.
	var read any
	if value.Decode(&read) != nil {
		return []string{value.Value}
	}
	return slices.Compact([]string{value.Value, fmt.Sprint(read)})
}
