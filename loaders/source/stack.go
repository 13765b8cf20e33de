package source

import (
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"catdb/engine"
)

// Stack is a NumPy array whose rows stay on disk until they are asked for.
// One in Fortran order, whose rows are scattered, is held in memory.
type Stack struct {
	*Array
	file  *os.File // nil if the array is in memory
	start int64
}

// OpenStack opens a NumPy file's array, whatever its shape. Close it before the connection's engine.
func OpenStack(conn *engine.Conn, path string, options Options) (s *Stack, err error) {
	r := &reader{Options: options, conn: conn, path: path}
	if err := r.prepare(); err != nil {
		return nil, err
	}
	s = &Stack{}
	s.Array, err = r.array(func(in io.Reader, fileBytes int64) (*Array, error) {
		a, err := describeArray(in)
		if err != nil {
			return nil, err
		}
		if a.fortran {
			return a, a.readData(in, fileBytes)
		}
		return a, s.locate(r, a, in)
	})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// locate finds the data that come next in a file, or unpacks those of an archive.
func (s *Stack) locate(r *reader, a *Array, in io.Reader) (err error) {
	path := r.path
	if file, plain := in.(*os.File); plain {
		s.start, err = file.Seek(0, io.SeekCurrent)
	} else {
		path, err = r.spool(func(out io.Writer) error {
			_, err := io.Copy(out, in)
			return err
		})
	}
	if err != nil {
		return err
	}
	if s.file, err = os.Open(path); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekEnd)
	if err == nil && float64(end-s.start) < a.byteCount() {
		return a.cutOff(end - s.start)
	}
	return err
}

// Row returns an array that holds a row, and the row's place in it. Several goroutines may call it at once.
func (s *Stack) Row(row int) (holder *Array, at int, err error) {
	if s.file == nil {
		return s.Array, row, nil
	}
	one := *s.Array
	one.Shape = slices.Concat([]int{1}, s.Shape[1:])
	one.data = make([]byte, int(one.byteCount()))
	_, err = s.file.ReadAt(one.data, s.start+int64(row*len(one.data)))
	return &one, 0, err
}

// Range returns the least and the greatest number. Both are NaN if any is.
func (s *Stack) Range() (least, greatest float64, err error) {
	least, greatest = math.Inf(1), math.Inf(-1)
	for row := 0; row < s.Shape[0]; {
		holder, _, err := s.Row(row)
		if err != nil {
			return 0, 0, err
		}
		for i := range len(holder.data) / holder.ItemSize {
			value := holder.Float(i)
			least, greatest = min(least, value), max(greatest, value)
		}
		row += holder.Shape[0]
	}
	return least, greatest, nil
}

// Close releases the file.
func (s *Stack) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
