package outfile

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// Record has record write to a new file, gzipped if path ends in .gz. If it writes nothing, no file is left.
func Record(path string, record func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a recording never overwrites a file", path)
	} else if err != nil {
		return err
	}
	out := &recordingFile{file: file, zipped: strings.HasSuffix(path, ".gz")}
	if err = errors.Join(record(out), file.Close()); !out.begun {
		return errors.Join(err, os.Remove(path))
	}
	return err
}

// A recordingFile is whole after each write, so a watch that is killed loses nothing it wrote.
type recordingFile struct {
	file          *os.File
	zipped, begun bool
}

func (r *recordingFile) Write(p []byte) (int, error) {
	if r.begun = true; !r.zipped {
		return r.file.Write(p)
	}
	member := gzip.NewWriter(r.file)
	n, err := member.Write(p)
	return n, errors.Join(err, member.Close())
}
