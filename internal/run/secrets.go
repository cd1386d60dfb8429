package run

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
)

// HideSecrets returns the secrets of a command line and of the environment, and a standard error that hides them.
// It sends progress and client-go's log there. A front end calls it before it parses, because an error may quote any argument.
func HideSecrets(args []string) (_ *redact.Secrets, stderr io.Writer) {
	secrets := secretsOfArguments(args)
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
	stderr = secrets.Writer(os.Stderr)
	progress.To(stderr)
	// klog still applies its own level before it calls this logger.
	const allLevels = 10
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(stderr), textlogger.Verbosity(allLevels))))
	return secrets, stderr
}

var (
	// selectionFlag matches the flags whose values only choose among what Seatrial has, although they may look like KEY=VALUE.
	selectionFlag = regexp.MustCompile(`^((test\.)?(run|skip)|labels|skip-labels|feature|skip-features|real)$`)
	// settingStart matches a setting that has lost its --set.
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

// hideProfileSecrets hides the values that the profile's parameters and settings have under the name of a credential.
func (p *Plan) hideProfileSecrets() {
	free := []any{p.Profile.Params}
	for _, each := range p.Profile.Components {
		free = append(free, each.Settings, each.Install.Values)
	}
	forEachValue(free, "", func(key, value string) {
		if redact.IsCredentialName(key) {
			p.flags.Secrets.Add(value)
		}
	})
}

// hideScenarioSecrets hides the values of the Secrets of all scenarios, selected or not, before the first one runs.
// It also hides each parameter that is a part of such a value, as a password is of a connection string.
func (p *Plan) hideScenarioSecrets() {
	var written []string
	for _, s := range p.all {
		for _, run := range s.Runs() {
			written = append(written, engine.WrittenSecrets(run, p.Profile)...)
		}
	}
	for _, secret := range written {
		p.flags.Secrets.Add(secret)
	}
	forEachValue(p.Profile.Params, "", func(_, value string) {
		if slices.ContainsFunc(written, func(secret string) bool { return strings.Contains(secret, value) }) {
			p.flags.Secrets.Add(value)
		}
	})
}

// forEachValue visits each text and number in a value, with the nearest key above it.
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
