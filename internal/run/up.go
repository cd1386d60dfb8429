package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Up starts a local cluster, calls ready with the path of its kubeconfig, and keeps it until the context ends.
// Each of wanted is a component's name, a component.yaml or a folder with one. The components in Options.Real start too.
func Up(ctx context.Context, o Options, wanted []string, ready func(kubeconfig string)) (err error) {
	// Other programs use this cluster, and they are on the wall clock.
	o.Clock = cluster.WallClock
	setup, names, err := configureUp(o, wanted)
	if err != nil {
		return err
	}
	local := setup.Local()
	local.AsShipped = true
	opened, err := local.Start(ctx, names)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close(context.WithoutCancel(ctx))) }()
	kubeconfig, err := opened.Publish(ctx)
	if err != nil {
		return err
	}
	ready(kubeconfig)
	<-ctx.Done()
	return nil
}

// configureUp returns the names of all components to start. For a user's component, it also loads the profile.yaml in the same folder.
func configureUp(o Options, wanted []string) (_ *Setup, names []string, _ error) {
	builtIn, err := catalog.BuiltIn()
	if err != nil {
		return nil, nil, err
	}
	own, names, err := findComponents(o, builtIn, wanted)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range slices.Backward(own.addTo(component.Set{}).Named(names...)) {
		if file := filepath.Join(filepath.Dir(c.Pos.File), "profile.yaml"); exists(o.Path(file)) {
			o.AddBaseProfile(file)
		}
	}
	setup := &Setup{Options: o, unresolved: own.addTo(builtIn)}
	if err := setup.resolve(); err != nil {
		return nil, nil, err
	}
	names = lists.Unique(setup.Vocabulary().WithIndirectNeeds(names))
	for _, name := range names {
		c, err := setup.Components.Find(name)
		if err != nil {
			return nil, nil, err
		}
		if len(c.Controllers) > 0 && !c.CanRun(c.Profile.Release) && setup.Fakes[name] == nil {
			return nil, nil, fmt.Errorf("%s cannot be built here; give its program, as in --real=%[1]s=PATH", name)
		}
	}
	return setup, names, errors.Join(checkClashes(setup.Components.Named(names...)), setup.checkInstrumented(names))
}

// findComponents loads the component.yaml files among wanted, and returns the name of each wanted or real component.
// If a name is still unknown, it also reads the component files in Root and its direct subfolders. Those never replace a known component.
func findComponents(o Options, builtIn component.Set, wanted []string) (own ownComponents, names []string, _ error) {
	own = ownComponents{}
	isUnknown := func(name string) bool { return len(own.addTo(builtIn).Named(name)) == 0 }
	var needs []string
	for _, each := range wanted {
		file := filepath.Join(each, component.FileName)
		if filepath.Base(each) == component.FileName {
			file = each
		}
		if isName := !strings.ContainsAny(each, `./\`); isName && (!isUnknown(each) || !exists(o.Path(file))) {
			names = append(names, each)
			continue
		}
		root := folderOf(o, file)
		loaded, err := component.LoadFile(root, component.FileName)
		if !exists(o.Path(file)) || err == nil && len(loaded) == 0 {
			return nil, nil, fmt.Errorf("%s has no component; name a component.yaml, or the folder that holds one", each)
		}
		if err = cmp.Or(err, own.add(root, loaded)); err != nil {
			return nil, nil, err
		}
		for _, c := range loaded {
			names, needs = append(names, c.Name), append(needs, c.Needs...)
		}
	}
	for _, value := range o.Real {
		if name := value[:strings.IndexAny(value+"=", "@=")]; name != component.All {
			names = append(names, name)
		}
	}
	if !slices.ContainsFunc(slices.Concat(names, needs), isUnknown) {
		return own, names, nil
	}
	known := own.addTo(builtIn)
	below, _ := fs.Glob(os.DirFS(o.Root), "[^.]*/"+component.FileName)
	for _, file := range append(below, component.FileName) {
		if !exists(o.Path(file)) {
			continue
		}
		root := folderOf(o, file)
		loaded, err := component.LoadFile(root, component.FileName)
		loaded = slices.DeleteFunc(loaded, func(c *component.Component) bool { return len(known.Named(c.Name)) > 0 })
		if err = cmp.Or(err, own.add(root, loaded)); err != nil {
			return nil, nil, err
		}
	}
	return own, names, nil
}

func folderOf(o Options, file string) scenario.Root {
	return scenario.Root{Dir: o.Path(filepath.Dir(file)), Shown: filepath.Dir(file)}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
