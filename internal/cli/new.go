package cli

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/spec/schemas"
)

//go:embed starter
var starter embed.FS

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use: "new DIR", Short: "Create a small example scenario to start from", Example: "  seatrial new mine",
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolders,
		RunE: func(command *cobra.Command, args []string) error {
			if err := writeStarter(args[0]); err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "wrote %s; run it with: seatrial run %s\n", filepath.Join(args[0], "scenario.yaml"), shellescape.Quote(args[0]))
			return nil
		},
	}
}

func writeStarter(dir string) error {
	if err := checkEmpty(dir); err != nil {
		return err
	}
	files, err := fs.Sub(starter, "starter")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	schema, err := schemas.Of("scenario")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "schema.json"), schema, 0o644)
}

// checkEmpty returns an error if a folder has files that are not hidden, so that a command does not overwrite the user's edits.
func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") }) {
		return fmt.Errorf("%s is not empty, and nothing in it is overwritten; name a new folder", dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
