package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOldSelf(t *testing.T) {
	for name, tc := range map[string]struct{ file, now, old, want string }{
		"two checkouts":          {"new/values/prod.yaml", "new/charts/queues", "old/charts/queues", "old/values/prod.yaml"},
		"a checkout beside this": {"prod.yaml", "queues/", "../main/queues/", "../main/prod.yaml"},
		"a checkout inside this": {"prod.yaml", "queues", "base/queues", "base/prod.yaml"},
		"inside the path":        {"chart/prod.yaml", "chart", "chart.old", "chart.old/prod.yaml"},
		"outside":                {"prod.yaml", "new/queues", "old/queues", ""},
		"the same path":          {"queues/prod.yaml", "queues", "queues", ""},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, oldSelf(tc.file, []string{tc.now}, []string{tc.old})) })
	}
}
