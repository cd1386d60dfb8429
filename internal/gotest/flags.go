package gotest

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

// foreignFlags maps the flags that testing, e2e-framework or controller-runtime already declare to the names of Seatrial's equivalent flags.
var foreignFlags = map[string]string{
	"test.run": "run", "test.skip": "skip", "test.parallel": "parallel", "test.short": "simulate",
	"kubeconfig": "kubeconfig", "context": "context", "fail-fast": "fail-fast",
}

// parseFlags parses the command line of the process into the options, and returns e2e-framework's configuration.
func parseFlags(in *frontend.Invocation, l launcher, args []string) (config *envconf.Config, err error) {
	foreign := slices.Collect(maps.Values(foreignFlags))
	in.Flags.VisitAll(func(f *pflag.Flag) {
		declare := flag.Func
		if f.Value.Type() == "bool" {
			declare = flag.BoolFunc
		}
		if !slices.Contains(foreign, f.Name) {
			declare(f.Name, f.Usage, func(value string) error {
				f.Changed = true
				return f.Value.Set(value)
			})
		}
	})
	flag.CommandLine.SetOutput(in.Stderr)
	// After --help or a bad flag, the flag package calls Usage and exits. For a bad flag it prints the error first.
	printHelp := flag.Usage
	flag.Usage = func() {
		if !frontend.HasFlag(args, "h", "help") {
			fmt.Fprintln(in.Stderr, in.Fail(errors.New("the command line has an unknown flag, or a bad value; --help lists the flags")))
			return
		}
		if gates := flag.Lookup("feature-gates"); gates != nil {
			gates.Value = unprinted{gates.Value}
		}
		printHelp()
	}
	// e2e-framework panics on an invalid pattern and on conflicting flags.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	if config, err = envconf.NewFromFlags(); err != nil {
		return nil, err
	}
	if flag.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; a flag's value is written as --name=value", flag.Arg(0))
	}
	flag.Visit(func(f *flag.Flag) {
		if name := foreignFlags[f.Name]; name != "" {
			err = errors.Join(err, in.Flags.Set(name, f.Value.String()))
		} else if slices.Contains([]string{"assess", "skip-assessment", "namespace"}, f.Name) {
			err = fmt.Errorf("--%s is not supported: a scenario runs whole, in a namespace of its own; select scenarios with %s, and %s", f.Name, l.flag("run"), in.Options.ListAdvice())
		}
	})
	in.Options.Selection.Name, in.Options.Selection.SkipName = config.FeatureRegex(), config.SkipFeatureRegex()
	return config, cmp.Or(err, in.Validate(in.Flags))
}

// unprinted wraps a flag whose zero value panics in String, which the flag package calls for its help.
type unprinted struct{ flag.Value }

func (unprinted) String() string { return "" }

// launcher is how the test binary was started: by go test, or directly after go test -c.
type launcher struct {
	isGoTest bool
	// root is where the user typed the command, and dir is the working directory.
	root, dir string
}

func findLauncher(args []string) (l launcher) {
	// go test always passes this flag.
	l.isGoTest = frontend.HasFlag(args, "test.paniconexit0")
	// If this fails, paths stay relative.
	l.dir, _ = os.Getwd()
	l.root = l.dir
	// go test changes to the package's folder, so use the module root as the best guess for where the user typed the command.
	for dir := l.dir; l.isGoTest && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			l.root = dir
			break
		}
	}
	return l
}

// flag returns the name of a testing flag as the user types it, such as -run for go test and -test.run for a test binary.
func (l launcher) flag(name string) string {
	if l.isGoTest {
		return "-" + name
	}
	return "-test." + name
}

func (l launcher) dialect() frontend.Dialect {
	return frontend.Dialect{SimulateFlag: l.flag("short"), TimeoutFlag: l.flag("timeout"), Begin: l.begin}
}

// begin returns the words of a command line that come before Seatrial's own flags.
func (l launcher) begin(o *run.Options) []string {
	var selection []string
	if o.Selection.Run != "" {
		selection = []string{l.flag("run"), o.Selection.Run}
	}
	// Omit -short and -parallel, because the simulation is the default here and a suggested command runs at most one scenario.
	o.Selection.Run, o.Simulate, o.Parallel = "", false, 0
	if !l.isGoTest {
		return append([]string{os.Args[0]}, selection...)
	}
	pkg, _ := filepath.Rel(l.root, l.dir)
	words := append([]string{"go", "test", strings.TrimSuffix("./"+filepath.ToSlash(pkg), "/."), "-count=1"}, selection...)
	if o.List || o.Sweep {
		// Without -v, go test hides the output of a passing test.
		words = append(words, "-v")
	}
	if len(o.Real) > 0 || o.RunPods {
		// The first build of a controller can take longer than go test allows.
		words = append(words, "-timeout=1h")
	}
	return append(words, "-args")
}
