package build

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// useEmptyCaches keeps what a test builds and downloads out of the user's caches. Only Go's compiled packages are shared.
func useEmptyCaches(t *testing.T) {
	t.Helper()
	compiled, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	dir := t.TempDir()
	for name, value := range map[string]string{
		"GOCACHE": strings.TrimSpace(string(compiled)), "HOME": dir, "XDG_CACHE_HOME": dir, "GOMODCACHE": filepath.Join(dir, "modules"),
		"GOPROXY": "off", "GONOPROXY": "none", "GOSUMDB": "off", "GOTOOLCHAIN": "local",
	} {
		t.Setenv(name, value)
	}
	t.Cleanup(func() {
		results.Clear()
		// Go makes its downloads read-only.
		assert.NoError(t, exec.Command("go", "clean", "-modcache").Run())
	})
}

// serveModules makes a folder the only proxy. It holds each module, given by its files, as v1.0.0.
func serveModules(t *testing.T, modules map[string]map[string]string) {
	t.Helper()
	proxy := map[string]string{}
	for module, files := range modules {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		for name, text := range files {
			file, err := writer.Create(module + "@v1.0.0/" + name)
			require.NoError(t, err)
			_, err = io.WriteString(file, text)
			require.NoError(t, err)
		}
		require.NoError(t, writer.Close())
		base := module + "/@v/v1.0.0"
		proxy[base+".info"], proxy[base+".mod"], proxy[base+".zip"] = `{"Version": "v1.0.0"}`, files["go.mod"], archive.String()
	}
	t.Setenv("GOPROXY", "file://"+testkit.WriteFiles(t, proxy))
}

func outputOf(t *testing.T, program component.Program) string {
	t.Helper()
	path, err := Program(t.Context(), program)
	require.NoError(t, err)
	out, err := exec.Command(path).CombinedOutput()
	require.NoError(t, err)
	return string(out)
}

func TestAModuleWithReplaceLinesIsBuiltOnce(t *testing.T) {
	useEmptyCaches(t)
	library := func(module, word string) map[string]string {
		return map[string]string{"go.mod": "module " + module + "\n", "word.go": fmt.Sprintf("package word\nconst Word = %q\n", word)}
	}
	serveModules(t, map[string]map[string]string{
		"example.com/api":  library("example.com/api", "published"),
		"example.com/lib":  library("example.com/lib", "original"),
		"example.com/fork": library("example.com/lib", "forked"),
		"example.com/tool": {
			"go.mod": `module example.com/tool
go 1.21
require (
	example.com/api v1.0.0
	example.com/lib v1.0.0
)
replace example.com/api => ./api
replace example.com/lib => example.com/fork v1.0.0
`,
			"cmd/tool/main.go": `package main
import api "example.com/api"
import lib "example.com/lib"
func main() { print(api.Word, " ", lib.Word) }
`,
		},
	})
	program := component.Program{Module: "example.com/tool", Version: "v1.0.0", Package: "example.com/tool/cmd/tool"}
	assert.Equal(t, "published forked", outputOf(t, program))

	missing := program
	missing.Version = "v2.0.0+incompatible"
	_, err := Program(t.Context(), missing)
	assert.ErrorContains(t, err, "example.com/tool@v2.0.0")

	// A later run needs no Go. It finds the module's folder while that exists, and the program in any case.
	goProgram, err := exec.LookPath("go")
	require.NoError(t, err)
	t.Setenv("PATH", "")
	dir, err := ModuleDir(t.Context(), program.Module, program.Version)
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(dir, "go.mod"))
	results.Clear()
	require.NoError(t, exec.Command(goProgram, "clean", "-modcache").Run())
	assert.Equal(t, "published forked", outputOf(t, program))
	_, err = ModuleDir(t.Context(), program.Module, program.Version)
	assert.ErrorIs(t, err, exec.ErrNotFound)
}

func TestAModuleThatAReplaceLineHid(t *testing.T) {
	useEmptyCaches(t)
	serveModules(t, map[string]map[string]string{
		"example.com/api": {"go.mod": "module example.com/api\n", "word.go": "package api\nconst Word = \"published\"\n"},
		"example.com/tool": {
			"go.mod":  "module example.com/tool\ngo 1.21\nrequire example.com/api v1.9.9\nreplace example.com/api => ./staging/api\n",
			"main.go": "package main\nimport \"example.com/api\"\nfunc main() { print(api.Word) }\n",
		},
	})
	program := component.Program{Module: "example.com/tool", Version: "v1.0.0", Package: "example.com/tool"}
	_, err := Program(t.Context(), program)
	assert.ErrorContains(t, err, `has the line "replace example.com/api => ./staging/api", which was dropped`)

	program.Replace = "example.com/apis@v1.0.0"
	_, err = Program(t.Context(), program)
	assert.ErrorContains(t, err, "replace names example.com/apis, which example.com/tool@v1.0.0 does not require")

	program.Replace = "example.com/api@v1.0.0"
	assert.Equal(t, "published", outputOf(t, program))

	program.Cover = true
	path, err := Program(t.Context(), program)
	require.NoError(t, err)
	assert.True(t, MeasuresCoverage(path))
}

func TestTheRaceFlagReachesEveryBuild(t *testing.T) {
	// This go writes its environment into the program. A real race build would compile the standard library again.
	bin := testkit.WriteFiles(t, map[string]string{"go.mod": "", "go": `#!/bin/sh
[ "$1" = mod ] && exec echo "{\"Dir\": \"${0%/*}\"}"
until [ "$1" = -o ]; do shift; done
printf '#!/bin/sh\nprintf "%%s" "%s"' "$GOFLAGS" >"$2"; chmod +x "$2"
`})
	useEmptyCaches(t)
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	for name, program := range map[string]component.Program{
		"a released module":      {Module: "example.com/m", Version: "v1.0.0", Package: "example.com/m"},
		"a checkout of a module": {Module: "example.com/m", Source: bin},
		"a folder":               {Source: bin},
	} {
		t.Run(name, func(t *testing.T) {
			for _, flags := range []string{"", "-race", ""} {
				t.Setenv("GOFLAGS", flags)
				results.Clear()
				assert.Equal(t, flags, outputOf(t, program))
			}
		})
	}
}

func TestInGoFlags(t *testing.T) {
	for flags, want := range map[string]bool{
		"": false, "-race": true, "-mod=mod --race": true, "-race=1": true, "-race -race=false": false, "-tags=race": false,
	} {
		t.Setenv("GOFLAGS", flags)
		assert.Equal(t, want, inGoFlags("race"), flags)
	}
}

func TestEachRunBuildsASourceFolderAgain(t *testing.T) {
	useEmptyCaches(t)
	says := func(word string) string { return fmt.Sprintf("package main\nfunc main() { print(%q) }\n", word) }
	dir := testkit.WriteFiles(t, map[string]string{
		"go.mod": "module example.com/mine\n", "main.go": says("root"), "cmd/main.go": says("command"), "broken/main.go": "package main\nfunc main() { oops() }\n",
	})
	assert.Equal(t, "root", outputOf(t, component.Program{Source: dir}))
	built, err := Program(t.Context(), component.Program{Source: dir})
	require.NoError(t, err)
	assert.False(t, MayDetectRaces(built))
	assert.Equal(t, "command", outputOf(t, component.Program{Source: dir, Package: "./cmd"}))
	_, err = Program(t.Context(), component.Program{Source: dir, Package: "./broken"})
	assert.ErrorContains(t, err, "main.go:2:15: undefined: oops")

	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(says("edited")), 0o644))
	assert.Equal(t, "root", outputOf(t, component.Program{Source: dir}), "one run keeps to one program")
	results.Clear()
	assert.Equal(t, "edited", outputOf(t, component.Program{Source: dir}))
}

func TestABinaryIsTakenAsItIs(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"manager": "#!/bin/sh\nprintf given\n"})
	assert.Equal(t, "given", outputOf(t, component.Program{Binary: filepath.Join(dir, "manager"), Source: "ignored"}))
	_, err := Program(t.Context(), component.Program{Binary: filepath.Join(dir, "gone")})
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestASlowBuildDoesNotHoldUpAnotherProgram(t *testing.T) {
	useEmptyCaches(t)
	asked, answer, ended := make(chan struct{}, 100), make(chan struct{}), make(chan error)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-answer
		http.NotFound(w, r)
	}))
	defer proxy.Close()
	t.Setenv("GOPROXY", proxy.URL)
	go func() {
		_, err := Program(t.Context(), component.Program{Module: "example.com/slow", Version: "v1.0.0"})
		ended <- err
	}()
	<-asked

	source := testkit.WriteFiles(t, map[string]string{"go.mod": "module quick\n", "main.go": `package main; func main() { print("quick") }`})
	assert.Equal(t, "quick", outputOf(t, component.Program{Source: source}))
	close(answer)
	assert.Error(t, <-ended)
}
