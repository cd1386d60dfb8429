package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"

	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// CompileCondition compiles bare CEL that must give true or false.
func CompileCondition(source string) (*Expr, error) {
	e, err := Compile(source)
	switch {
	case err != nil && strings.Contains(source, "${{"):
		return nil, errors.New("this is CEL already; leave out ${{ }}")
	case err != nil:
		return nil, err
	case !slices.Contains([]types.Kind{types.BoolKind, types.DynKind}, e.checked.OutputType().Kind()):
		return nil, fmt.Errorf("%s gives neither true nor false", e.Source)
	}
	return e, nil
}

// CheckIn returns an error if the reference's last key is missing from its map in vars.
// It returns nil if the parent of that key is absent, or is not a map.
func (r Reference) CheckIn(vars Vars) error {
	if len(r.Path) == 0 {
		return nil
	}
	value, last := vars[r.Root], r.Path[len(r.Path)-1]
	for _, key := range r.Path[:len(r.Path)-1] {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	parent, isMap := value.(map[string]any)
	if _, found := parent[last]; found || !isMap || last == match.Item {
		return nil
	}
	return fmt.Errorf("%s.%s is not set; %s", r.Root, strings.Join(r.Path, "."), yamlfile.Suggest(last, slices.Sorted(maps.Keys(parent))))
}
