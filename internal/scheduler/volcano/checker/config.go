package checker

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
	"github.com/seatrial-k8s/seatrial/internal/spec/volcanoconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Volcano only logs these mistakes. It then runs with a built-in configuration, or without the plugin.
var (
	invalidConfig = regexp.MustCompile(`(?s)\] Scheduler config .*? is invalid: ([^\n]*(?:\n  [^\n]*)*)`)
	unknownPlugin = regexp.MustCompile(`\] Failed to get plugin (.*)\.\n`)
)

// verifyConfig reads the configuration that the scheduler has got, and what its log says about it.
func (m *measurement) verifyConfig(ctx context.Context, session *engine.Session) error {
	// The plugins are looked up in the first cycle.
	if err := session.Sleep(ctx, 3*m.Scheduler.CycleTime()); err != nil {
		return err
	}
	client, controller := session.Client(), m.Controllers[0]
	deployment, err := client.AppsV1().Deployments(controller.Namespace).Get(ctx, controller.Deployment, metav1.GetOptions{})
	if err != nil {
		return err
	}
	config, err := install.ReadConfig(controller, &deployment.Spec.Template, func(name string) (_ *kube.Object, err error) {
		m.configMap, err = client.Get(ctx, kube.ConfigMap, controller.Namespace, name)
		return m.configMap, err
	})
	if err != nil {
		return err
	}
	m.rules.Config = volcano.NewConfig(config)
	pods, err := client.List(ctx, kube.Scope{Kind: kube.Pod, Namespace: controller.Namespace, Labels: metav1.FormatLabelSelector(deployment.Spec.Selector)})
	for _, pod := range pods {
		if log, found := session.ControllerLog(pod); found {
			m.readLog(string(log))
			return nil
		}
	}
	return cmp.Or(err, errors.New("the log of Volcano's scheduler cannot be read, so it is not known whether it has taken its configuration"))
}

func (m *measurement) readLog(log string) {
	if match := invalidConfig.FindStringSubmatch(log); match != nil {
		reason, field := strings.Join(strings.Fields(match[1]), " "), ""
		if strings.Contains(reason, "find Action") {
			field = "actions"
		}
		m.Fatalf(m.configAt(field), "Volcano rejects this configuration, and then runs with a built-in one without stopping; it says: %s", reason)
	}
	m.unknownPlugins = lists.Unique(lists.Map(unknownPlugin.FindAllStringSubmatch(log, -1), func(match []string) string { return match[1] }))
}

// usualPlugins are suggested for a name that Volcano does not know.
var usualPlugins = strings.Fields("binpack capacity conformance deviceshare drf gang nodegroup nodeorder overcommit predicates priority proportion resourcequota")

func (m *measurement) reportUnknownPlugins(report func(string, yamlfile.Pos, string, ...any)) {
	for _, name := range m.unknownPlugins {
		report(check.FindingID("unknown-plugin", name), m.configAt(cmp.Or(m.rules.Config.Plugin(name), &volcano.Plugin{}).Field),
			"Volcano has no plugin %q, and runs without it%s", name, check.Suggestion(name, usualPlugins))
	}
}

// configAt returns the position of a field of the scheduler's configuration.
func (m *measurement) configAt(field string) yamlfile.Pos {
	// The profile's settings take precedence, so search them first.
	for _, settings := range m.Profile.Components[m.Name].SettingNodes {
		if config := settings.Get("config"); config.IsMap() {
			if at, found := config.Find(field); found && (field != "" || m.Config == nil) {
				return at
			}
		}
	}
	if m.Config == nil {
		return yamlfile.Pos{File: "Volcano's default configuration"}
	}
	at, _ := m.Config.Find(field)
	return at
}

// reconfigure gives the scheduler another configuration. It reads its file again whenever that changes.
func (m *measurement) reconfigure(ctx context.Context, config volcano.Config) error {
	text, err := yaml.Marshal(config.Object.Object)
	if err != nil {
		return err
	}
	return m.prober.Session.Patch(ctx, m.configMap, map[string]any{"data": map[string]any{volcanoconfig.FileName: string(text)}})
}
