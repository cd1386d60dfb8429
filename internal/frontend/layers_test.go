package frontend

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/seatrial-k8s/seatrial/"

var (
	// testFramework matches packages that the core must not import, even through a library.
	testFramework = regexp.MustCompile(`^(testing$|sigs.k8s.io/e2e-framework/)`)
	// ofFrontEnds matches the packages and functions that read the command line or change the whole process.
	ofFrontEnds = regexp.MustCompile(`^(flag|os/signal|github.com/spf13/(cobra|pflag)|` + module + `internal/(cli|frontend|gotest))\.|` +
		`^os\.(Args|Stdin|Setenv|Unsetenv|Clearenv|Chdir|Exit)$|^syscall\.(Setenv|Unsetenv|Clearenv)$|^runtime/debug\.Set|` +
		`^(log|log/slog|k8s.io/klog/v2|sigs.k8s.io/controller-runtime(/pkg/log)?)\.(Set|InitFlags)|/progress\.To$`)
)

// inNewProcess has the functions of each package that run only in a new copy of the binary, in place of main.
var inNewProcess = map[string][]string{"isolate": {"init", "exec", "runAsChild"}, "clock": {"init"}}

func TestTheCoreLeavesTheProcessToTheFrontEnds(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,IgnoredGoFiles", module+"internal/run/...").Output()
	require.NoError(t, err)
	var checked []string
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var pkg struct {
			ImportPath, Dir         string
			GoFiles, IgnoredGoFiles []string
		}
		require.NoError(t, decoder.Decode(&pkg))
		assert.NotRegexp(t, testFramework, pkg.ImportPath)
		for _, name := range slices.Concat(pkg.GoFiles, pkg.IgnoredGoFiles) {
			file, isOwn := strings.CutPrefix(path.Join(pkg.ImportPath, name), module)
			if isOwn && !strings.HasSuffix(name, "_test.go") {
				assert.Empty(t, usesOfTheProcess(t, filepath.Join(pkg.Dir, name)), file)
				checked = append(checked, file)
			}
		}
	}
	assert.Subset(t, checked, []string{"internal/run/options.go", "internal/engine/run.go", "internal/check/check.go"})
	assert.Subset(t, usesOfTheProcess(t, "frontend.go"), []string{"github.com/spf13/pflag.FlagSet", "os.Stdin", "k8s.io/klog/v2.SetLogger"}, "the search finds nothing")
	assert.Subset(t, usesOfTheProcess(t, "process.go"), []string{"os.Args", "os/signal.Notify"}, "the search finds nothing")
}

// usesOfTheProcess returns each PACKAGE.NAME in a file that only a front end may use.
func usesOfTheProcess(t *testing.T, name string) (uses []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	imports := map[string]string{}
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		if spec.Name != nil {
			imports[spec.Name.Name] = importPath
		} else {
			imports[path.Base(strings.TrimSuffix(importPath, "/v2"))] = importPath
		}
	}
	file.Decls = slices.DeleteFunc(file.Decls, func(decl ast.Decl) bool {
		function, ok := decl.(*ast.FuncDecl)
		return ok && slices.Contains(inNewProcess[file.Name.Name], function.Name.Name)
	})
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if pkg, ok := selector.X.(*ast.Ident); ok && ofFrontEnds.MatchString(imports[pkg.Name]+"."+selector.Sel.Name) {
				uses = append(uses, imports[pkg.Name]+"."+selector.Sel.Name)
			}
		}
	}
	return uses
}
