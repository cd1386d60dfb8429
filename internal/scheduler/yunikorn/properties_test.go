package yunikorn

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestTheRulesOfAGangOfTwo(t *testing.T) {
	pod := func(role, node string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {labels: {job: gang, role: %s}}, spec: {nodeName: %q}}`, role, node)
	}
	member, boundMember := pod("member", ""), pod("member", "node")
	placeholder, boundPlaceholder := pod("placeholder", ""), pod("placeholder", "node")
	job := fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: gang}, spec: {parallelism: 2, template: {metadata: {annotations: {%s: given}}}}}`, gangAnnotation)
	for name, test := range map[string]struct {
		room    int
		objects []string
		want    []string
	}{
		"it runs":                  {room: 2, objects: []string{job, boundMember, boundMember}},
		"it runs over the quota":   {room: 1, objects: []string{job, boundMember, boundMember}, want: []string{"over-quota"}},
		"it runs in part":          {room: 2, objects: []string{job, boundMember, member}, want: []string{"gang-runs-in-part"}},
		"it waits for quota":       {room: 1, objects: []string{job, member, member, boundPlaceholder, placeholder}},
		"it waits beside room":     {room: 2, objects: []string{job, member, member, boundPlaceholder, placeholder}, want: []string{"waits-though-it-fits"}},
		"it is complete and waits": {room: 2, objects: []string{job, member, member, boundPlaceholder, boundPlaceholder}, want: []string{"complete-gang-waits"}},
		"a placeholder is missing": {room: 2, objects: []string{job, member, member, boundPlaceholder}, want: []string{"wrong-number-of-placeholders"}},
		"a placeholder is left":    {room: 3, objects: []string{job, boundMember, boundMember, boundPlaceholder}, want: []string{"running-gang-has-placeholders"}},
		"its Job is gone":          {room: 2, objects: []string{boundPlaceholder}, want: []string{"placeholders-outlive-job"}},
	} {
		t.Run(name, func(t *testing.T) {
			namespace := fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {annotations: {%s: '{"cpu": "%dm"}'}}}`, quotaAnnotation, test.room*podSize)
			violations, err := check(nil, testkit.Objects(t, slices.Concat(test.objects, []string{namespace})...))
			require.NoError(t, err)
			assert.Equal(t, test.want, lists.Map(violations, func(v explore.Violation) string { return v.Rule }))
		})
	}
}
