package record

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// Table is the file of a recording. It is safe for concurrent use.
type Table struct {
	path string
	lock *flock.Flock

	mu sync.Mutex
	// header begins with trace.RecordedColumns, and has another column for each other resource that a job has asked for.
	header []string
	// recorded has the Workloads that are in the file, so that a restart repeats none.
	recorded sets.Set[types.UID]
	isClosed bool
}

// OpenTable creates a table, or continues one that an earlier recording has written. It refuses any other file, and one that is being recorded to.
func OpenTable(path string) (*Table, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	t := &Table{path: path, header: slices.Clone(trace.RecordedColumns), recorded: sets.New[types.UID]()}
	if _, err := t.readRows(); err != nil {
		return nil, err
	}
	// The lock has a file of its own, because a new column replaces the table's.
	t.lock = flock.New(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock"))
	if locked, err := t.lock.TryLock(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return nil, err
	} else if err == nil && !locked {
		return nil, fmt.Errorf("another recording is writing to %s", path)
	}
	return t, t.write(nil)
}

// readRows reads the file's header and identities into the table, and returns its rows.
func (t *Table) readRows() (rows [][]string, _ error) {
	data, err := os.ReadFile(t.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	reader := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	header, _ := reader.Read()
	if count := len(trace.RecordedColumns); len(header) < count || !slices.Equal(header[:count], trace.RecordedColumns) {
		return nil, fmt.Errorf("%s does not have the header of a recording, so nothing is added to it; name a new file, and give both to seatrial replay", t.path)
	}
	if rows, err = reader.ReadAll(); err != nil {
		return nil, fmt.Errorf("%s: %w; fix or remove that line", t.path, err)
	}
	t.header = header
	for _, row := range rows {
		t.recorded.Insert(types.UID(row[len(trace.RecordedColumns)-1]))
	}
	return rows, nil
}

// Close waits for the row that is being written, and ignores later ones.
func (t *Table) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isClosed = true
	return t.lock.Close()
}

// Len returns the number of jobs.
func (t *Table) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.recorded)
}

// Has reports whether a Workload is in the table.
func (t *Table) Has(uid types.UID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.recorded.Has(uid)
}

// Append adds a job.
func (t *Table) Append(uid types.UID, job trace.Job) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed {
		return nil
	}
	cells := job.Cells(string(uid))
	if added := slices.DeleteFunc(slices.Sorted(maps.Keys(cells)), func(name string) bool { return slices.Contains(t.header, name) }); len(added) > 0 {
		if err := t.addColumns(added); err != nil {
			return err
		}
	}
	if err := t.write(lists.Map(t.header, func(column string) string { return cells[column] })); err != nil {
		return err
	}
	t.recorded.Insert(uid)
	return nil
}

// write appends a row, which may be nil, in one call. It opens the file each time, so that a table which was moved away is begun again.
func (t *Table) write(row []string) (err error) {
	file, err := os.OpenFile(t.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	var text []byte
	if last := make([]byte, 1); size == 0 {
		text = encode(t.header)
	} else if _, err := file.ReadAt(last, size-1); err == nil && last[0] != '\n' {
		text = []byte("\n")
	}
	if row != nil {
		text = append(text, encode(row)...)
	}
	if _, err = file.Write(text); err != nil {
		// On a full disk, do not leave half a row.
		return errors.Join(err, file.Truncate(size))
	}
	return nil
}

func encode(rows ...[]string) []byte {
	var text bytes.Buffer
	// A buffer cannot fail.
	_ = csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes()
}

// addColumns writes the table again with more columns. It replaces the file in one step, so that an interruption loses nothing.
func (t *Table) addColumns(names []string) error {
	rows, err := t.readRows()
	if err != nil {
		return err
	}
	t.header = slices.Concat(t.header, names)
	rows = lists.Map(rows, func(row []string) []string { return append(row, make([]string, len(names))...) })
	file, err := os.CreateTemp(filepath.Dir(t.path), "."+filepath.Base(t.path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(t.path); err == nil {
		mode = info.Mode()
	}
	_, err = file.Write(encode(slices.Insert(rows, 0, t.header)...))
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), t.path)
}
