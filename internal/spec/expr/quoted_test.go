package expr

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuotedFor(t *testing.T) {
	for source, want := range map[string][]string{
		"self.reason == 'A' && self.type == 'B'":                 {"A"},
		"self.conditions.all(c, 'A' != c.reason)":                {"A"},
		"self['reason'] in ['A', 'B']":                           {"A", "B"},
		"self.?reason.orValue('') == 'A'":                        {"A"},
		"self.reason.startsWith('A') || self.reason == self.why": nil,
	} {
		e, err := Compile(source)
		require.NoError(t, err)
		assert.Equal(t, want, e.QuotedFor("reason"), source)
		assert.Contains(t, e.Quoted(), "A", source)
	}
}
