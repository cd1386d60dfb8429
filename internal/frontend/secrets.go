package frontend

import (
	"os"
	"regexp"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/redact"
)

func addSecretsOfEnvironment(secrets *redact.Secrets) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case strings.HasSuffix(strings.ToUpper(name), "PROXY"):
			// Go takes a proxy's address without a scheme too.
			secrets.AddURLPasswords("http://" + value)
		case name == "KUBECONFIG" && redact.LooksLikeContents(value):
			secrets.Add(value)
		}
	}
}

var (
	// selectionFlag matches the flags that only select scenarios or components. Their values may look like KEY=VALUE, and are no secrets.
	selectionFlag = regexp.MustCompile(`^((test\.)?(run|skip)|labels|skip-labels|feature|skip-features|real)$`)
	// settingStart matches a KEY=VALUE before which the user has forgotten --set.
	settingStart = regexp.MustCompile(`^(\w[-\w]*(\.[^=]*)?=|params\.)`)
)

func secretsOfArguments(args []string) *redact.Secrets {
	secrets := &redact.Secrets{}
	// afterSetting is set for the words that follow a setting. A shell may have split them from its value.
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
