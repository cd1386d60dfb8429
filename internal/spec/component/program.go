package component

import (
	"cmp"
	"maps"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Build holds the options of a run that change how programs are built.
type Build struct {
	Race bool
	// CoverSource measures the coverage of programs that are built from a folder, and CoverModule that of released ones.
	CoverSource, CoverModule bool
}

// Program says where a controller's program comes from. The first of Binary, Source and Module that is set is used.
type Program struct {
	Binary, Source           string
	Module, Version, Package string
	Replace                  profile.Replacements
	// Race and Cover build it with the go command's flags of these names.
	Race, Cover bool
}

// Available reports whether the program exists or can be built.
func (p Program) Available() bool {
	return p.Binary != "" || p.Source != "" || p.Module != "" && p.Version != "" && p.Package != ""
}

// Executables returns those of the controllers, and then those of the jobs. The index of a controller is the same here.
func (c *Component) Executables() []Executable {
	return slices.Concat(
		lists.Map(c.Controllers, func(controller Controller) Executable { return controller.Executable }),
		lists.Map(c.Jobs, func(job InstallJob) Executable { return job.Executable }),
	)
}

// HasJob reports whether the component lists a Job of its manifests under jobs.
func (c *Component) HasJob(name string) bool {
	return slices.ContainsFunc(c.Jobs, func(job InstallJob) bool { return job.Name == name })
}

// RunsOwnCommand reports whether the executable with this index is a job that names no program.
func (c *Component) RunsOwnCommand(index int) bool {
	e := c.Executables()[index]
	return index >= len(c.Controllers) && e.Binary+e.Source+e.Package == ""
}

// Program returns where the program of the executable with this index comes from in the given release.
func (c *Component) Program(index int, release profile.Release) Program {
	if c.RunsOwnCommand(index) {
		// env finds the command on the container's own PATH.
		return Program{Binary: "/usr/bin/env"}
	}
	controller := c.Executables()[index]
	program := Program{
		Binary: controller.Binary, Source: controller.Source,
		Module: cmp.Or(controller.Module, c.Install.Module), Version: release.Version, Package: controller.Package,
	}
	if program.Module == cmp.Or(c.Controllers[0].Module, c.Install.Module) {
		program.Replace = c.replacementsOf(release)
	}
	switch {
	case index == 0:
		program.Binary, program.Source = release.Binary, release.Source
	case release.Source != "" && program.Module == c.Program(0, release).Module && controller.Source == c.Controllers[0].Source:
		// A controller that shares the first controller's source tree is also built from the release's source folder.
		program.Source = release.Source
	}
	if program.Binary == "" {
		program.Race, program.Cover = c.Build.Race, c.Build.CoverModule || c.Build.CoverSource && program.Source != ""
	}
	return program
}

// replacementsOf returns a release's own replacements, or else those that the file gives to the same version.
// So --real=NAME@VERSION can build any version that the file lists.
func (c *Component) replacementsOf(release profile.Release) profile.Replacements {
	known := []profile.Release{release, {Version: c.Version, Replace: c.Replace}}
	for _, name := range slices.Sorted(maps.Keys(c.Releases)) {
		known = append(known, c.Releases[name])
	}
	return lists.Find(known, func(r profile.Release) bool { return r.Version == release.Version && r.Replace != "" }).Replace
}

// ImageOf returns the image of the controller with this index in a release, or "" if it keeps the one in the manifests.
func (c *Component) ImageOf(index int, release profile.Release) string {
	if index > 0 {
		release = profile.Release{Image: c.Controllers[index].Image, Version: cmp.Or(release.Version, c.Profile.Version)}
	}
	return release.TaggedImage()
}

// ControllerNames returns the names by which steps can refer to the controllers. They are those of the file, even if a profile renames a Deployment.
func (c *Component) ControllerNames() []string {
	names := lists.Map(c.Controllers, func(controller Controller) string { return controller.Deployment })
	if declared := c.document.Get("controllers").List(); len(declared) > 0 {
		names[0] = declared[0].Get("deployment").Text()
	}
	return names
}

// ControllersNamed returns the index of the controller with this name, or those of all controllers if the name is empty.
func (c *Component) ControllersNamed(name string) (indexes []int) {
	for index, known := range c.ControllerNames() {
		if name == "" || name == known {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// CanRun reports whether each controller has a program in the release.
func (c *Component) CanRun(release profile.Release) bool {
	for i := range c.Controllers {
		if !c.Program(i, release).Available() {
			return false
		}
	}
	return len(c.Controllers) > 0
}
