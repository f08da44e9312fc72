package importer

import "io"

// progress and progressAt count the bytes that are read, and stop with the import.
type (
	progress struct {
		io.Reader
		of *reader
	}
	progressAt struct {
		io.ReaderAt
		of *reader
	}
)

func (p progress) Read(buffer []byte) (int, error) {
	return p.of.count(p.Reader.Read(buffer))
}

func (p progressAt) ReadAt(buffer []byte, offset int64) (int, error) {
	return p.of.count(p.ReaderAt.ReadAt(buffer, offset))
}

func (r *reader) count(n int, err error) (int, error) {
	r.advanceTo(r.done + int64(n))
	if err == nil {
		err = r.ctx.Err()
	}
	return n, err
}

func (r *reader) advanceTo(done int64) {
	// Parts of a zip file are read twice.
	if r.total >= 0 {
		done = min(done, r.total)
	}
	if r.done = done; r.OnProgress != nil {
		r.OnProgress(r.done)
	}
}
