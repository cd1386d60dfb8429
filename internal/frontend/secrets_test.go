package frontend

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/run"
)

func TestWhichValuesOfSetAreSecret(t *testing.T) {
	for setting, want := range map[string][]string{
		"params.mnist.epochs=5": nil, "params.x=0.85": nil, "params.x=1h30m": nil, "params.x=512Mi": nil, "params.useToken=true": nil,
		"params.queue=team-a": nil, "params.x=[nvidia.com/gpu, Never, m5.2xlarge, v0.17.8]": nil, "params.secretName=mine": nil,
		"images.base=registry.example.com/team/busybox:1.37": nil, "components.kueue.binary=/opt/Kueue_2/manager": nil,
		"tolerations=[{key: example.com/reserved-for-training-jobs, operator: Exists}]": nil,
		"components.kueue.settings.quotaCheckStrategy=IgnoreUndeclared":                 nil,

		"params.x=hf_Ab3dE6gH9":                            {"hf_Ab3dE6gH9"},
		"params.x=hunter2":                                 {"hunter2"},
		"params.x=123456789012":                            {"123456789012"},
		"params.dbPassword=sesame":                         {"sesame"},
		"params.db_pass=abc":                               {"abc"},
		"params.pin=012345":                                {"012345", "5349"},
		"params.pin=4711":                                  {"4711"},
		"params.credentials.user=someone":                  {"someone"},
		"params={a: [b, Zx81Qq], apiKey: word}":            {"Zx81Qq", "word"},
		"param.x=Zx81Qq":                                   {"Zx81Qq"},
		"params.x=[Zx81Qq":                                 {"[Zx81Qq"},
		"components.kueue.install.values.license=Zx81Qq":   {"Zx81Qq"},
		"components.kueue.settings.endpoint=https://h/?s=": {"https://h/?s="},
	} {
		assert.Equal(t, want, secretsOfSetting(setting), setting)
	}
}

func TestASecretInAWrongCommandLineIsHidden(t *testing.T) {
	for _, args := range []string{
		"--set params.x Zx81Qq", "--set params.x= Zx81Qq", "--set params.x=Bearer Zx81Qq", "--set params.x:Zx81Qq", "--set params.x:Zx81Qq==", "--set Zx81Qq",
		"params.x=Zx81Qq", "--simulate params.x=Zx81Qq", "--sett=params.x=Zx81Qq", "--config params.x=Zx81Qq", "--token Zx81Qq", "-test.short params.x=Zx81Qq", "--config=https://me:Zx81Qq@host/p",
	} {
		secrets := secretsOfArguments(strings.Fields("run mine --labels=team=Blue42 " + args))
		assert.Equal(t, "mine Blue42 [hidden]", secrets.Redact("mine Blue42 Zx81Qq"), args)
	}
}

func TestTheNamesInAReplaysFlagsAreNotSecret(t *testing.T) {
	const names = "submit_time ml-research-platform/a100-queue 360000"
	secrets := secretsOfArguments(strings.Fields("replay t --column submitted=submit_time --map=a=ml-research-platform/a100-queue --require total.wait.mean==360000"))
	assert.Equal(t, names, secrets.Redact(names))
}

func TestARepeatCommandReadsSecretsFromVariables(t *testing.T) {
	in := New(nil, "", Dialect{Begin: func(*run.Options) []string { return []string{"go", "test", "^s$"} }})
	in.Options.Secrets.Add("test")
	command := in.command(run.Options{Sets: []string{"params.n=5", "params.db.token=it's", "params.word=test"}})
	assert.Equal(t, `go test '^s$' --set=params.n=5 --set=params.db.token="${PARAMS_DB_TOKEN:?}" --set=params.word="${PARAMS_WORD:?}"`, in.Options.Secrets.Redact(command))
}
