package cache

import (
	"os"
	"path/filepath"
	"strings"
)

// completeMarker is the file that Ensure writes into an entry last.
const completeMarker = ".complete"

// Has reports whether an entry is complete, so that Ensure returns it without installing anything.
func Has(name string) bool {
	dir, err := Path(name)
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(dir, completeMarker))
	return err == nil
}

// CondaEntry returns the name of the entry in which Conda keeps some packages.
func CondaEntry(packages ...string) string {
	return strings.ReplaceAll(strings.Join(packages, "+"), "=", "-")
}
