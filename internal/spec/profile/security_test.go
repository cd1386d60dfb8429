package profile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSecurityContext(t *testing.T) {
	for name, tc := range map[string]struct {
		text         string
		assignsUsers bool
		user         *int64
		confined     bool
	}{
		"by default":                 {text: "{}", user: new(int64(1000)), confined: true},
		"on OpenShift":               {text: "{}", assignsUsers: true, confined: true},
		"a chosen user":              {text: "runAsUser: 7", user: new(int64(7)), confined: true},
		"a chosen user on OpenShift": {text: "runAsUser: 7", assignsUsers: true, user: new(int64(7)), confined: true},
		"root":                       {text: "runAsUser: 0", user: new(int64(0))},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := Default().Overlay("p.yaml", ".", strings.NewReader(tc.text), nil)
			require.NoError(t, err)
			got := p.SecurityContext(tc.assignsUsers)
			assert.Equal(t, tc.user, got.RunAsUser)
			assert.Equal(t, tc.confined, got.RunAsNonRoot != nil)
		})
	}
}

func TestInvalidUserAndNamespaceMetadata(t *testing.T) {
	for text, want := range map[string]string{
		"runAsUser: -1":                                "runAsUser must be a user ID",
		"namespaces: {labels: {a b: c}}":               "namespaces.labels: a b: name part must consist of",
		"namespaces: {labels: {a: b c}}":               "namespaces.labels: a: a valid label must be",
		"namespaces: {annotations: {a/b/c: d}}":        "namespaces.annotations: a/b/c: ",
		"namespaces: {labels: {seatrial.test/run: x}}": "the run sets this key itself",
	} {
		_, err := Default().Overlay("p.yaml", ".", strings.NewReader(text), nil)
		assert.ErrorContains(t, err, "p.yaml:1", text)
		assert.ErrorContains(t, err, want, text)
	}
}
