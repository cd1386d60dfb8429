// Command podhost tests the cluster target on a control plane that runs no containers. It installs components
// as --kind does, runs each one's real program for as long as its pod exists, and then runs a command.
//
//	podhost --kubeconfig=PATH [--config=FILE] --real=NAME[=PATH]... [--artifacts=DIR] -- COMMAND...
//
// It uses the cluster that --kubeconfig names, and uninstalls nothing: give it one that will be thrown away.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/suite"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "podhost:", err)
		os.Exit(1)
	}
}

func run() error {
	set := flag.NewFlagSet("podhost", flag.ExitOnError)
	flags := suite.Register(set)
	set.StringVar(&flags.Kubeconfig, "kubeconfig", "", "the cluster")
	err := set.Parse(os.Args[1:])
	if err != nil || flags.Kubeconfig == "" || set.NArg() == 0 {
		return errors.New("usage: podhost --kubeconfig=PATH [--config=FILE] --real=NAME[=PATH]... -- COMMAND")
	}
	if flags.Root, err = os.Getwd(); err != nil {
		return err
	}
	plan, err := suite.Configure(flags, suite.Inputs{Components: catalog.BuiltIn()})
	if err != nil {
		return err
	}
	client, _, err := plan.Cluster().Connect()
	if err != nil {
		return err
	}
	workspace, err := process.NewWorkspace()
	if err != nil {
		return err
	}
	defer workspace.Close()
	life, end := context.WithCancel(context.Background())
	defer end()
	for _, c := range plan.Components.Named(plan.Real()...) {
		if err := serve(life, plan, client, workspace, c, flags.Path(flags.Artifacts)); err != nil {
			return err
		}
	}
	command := exec.Command(set.Arg(0), set.Args()[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}

func serve(life context.Context, plan *suite.Plan, client *kube.Client, workspace *process.Workspace, c *component.Component, logs string) error {
	binaries := map[string]string{}
	for _, name := range append(slices.Collect(maps.Keys(c.Profile.Releases)), "") {
		release, err := c.Profile.ReleaseNamed(name)
		if err == nil && (name == "" || driver.CanRun(c, release)) {
			binaries[release.TaggedImage()], err = driver.Binary(life, c, release)
		}
		if err != nil {
			return err
		}
	}
	h, err := driver.New(life, c, plan.Profile, workspace)
	if err != nil {
		return err
	}
	h.Log = filepath.Join(logs, c.Name+".log")
	if err := errors.Join(os.MkdirAll(logs, 0o755), h.ServePods(life, client, binaries)); err != nil {
		return err
	}
	return install.Component(life, client, c, plan.Profile, plan.Run, h.Objects)
}
