// Package rdata reads the files of R's saveRDS() and save(), in versions 2 and 3
// of the format that "R Internals" describes under "Serialization Formats".
// It runs none of the code that they may hold.
package rdata

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"io"
	"strings"

	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/htmlindex"

	"catdb/internal/pg/pgerr"
	"catdb/loaders/source/variable"
)

const resave = "In R, read it and save it again with saveRDS(x, 'x.rds')."

// Read reads all of a file's variables, within a budget such as [variable.MaxBytes].
// The one object of an .rds file has no name of its own, and gets name.
func Read(in io.Reader, name string, budget variable.Budget) (*variable.File, error) {
	unpacked, err := unpack(bufio.NewReader(in))
	if err != nil {
		return nil, err
	}
	return read(unpacked, name, budget)
}

func unpack(in *bufio.Reader) (out io.Reader, err error) {
	switch magic, _ := in.Peek(6); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		out, err = gzip.NewReader(in)
	case bytes.HasPrefix(magic, []byte("BZh")):
		out = bzip2.NewReader(in)
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ")):
		out, err = xz.NewReader(in)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		return nil, pgerr.Invalid("the file is compressed with zstd, and catdb reads gzip, bzip2 and xz").WithHint(resave)
	default:
		out = in
	}
	return out, variable.Damaged(err)
}

func read(in io.Reader, name string, budget variable.Budget) (*variable.File, error) {
	d := &decoder{in: bufio.NewReader(in), Guard: variable.Guard{Budget: budget}}
	isWorkspace, err := d.header()
	if err != nil {
		return nil, err
	}
	top := d.object()
	names, objects := []string{name}, []*object{top}
	if isWorkspace {
		d.Require(top.kind == pairlistType || top.kind == nilType)
		names, objects = top.tags, top.items
	}
	var values []*variable.Value
	for i := 0; i < len(objects) && d.Err == nil; i++ {
		if names[i] == ".Random.seed" {
			objects[i] = code
		}
		values = append(values, d.value(objects[i]))
	}
	if d.Err != nil {
		return nil, d.Err
	}
	// The checksum comes at the end.
	if _, err := d.in.ReadByte(); err == nil {
		return nil, pgerr.Invalid("the file goes on after its first object").WithHint("In R, save each object to a file of its own.")
	} else if err != io.EOF {
		return nil, variable.Damaged(err)
	}
	return variable.NewFile(names, values, d.Budget), nil
}

func (d *decoder) header() (isWorkspace bool, err error) {
	if magic, _ := d.in.Peek(5); len(magic) == 5 && string(magic[:2]) == "RD" && magic[4] == '\n' {
		isWorkspace = true
		d.bytes(len(magic), 1)
	}
	switch format, err := d.in.Peek(2); {
	case string(format) == "X\n":
		d.order = binary.BigEndian
	case string(format) == "B\n":
		d.order = binary.LittleEndian
	case string(format) == "A\n", string(format) == "A\r":
		return false, pgerr.Invalid("the file was saved with ascii = TRUE, and catdb reads R's binary format").WithHint(resave)
	case err != nil && err != io.EOF:
		return false, variable.Damaged(err)
	default:
		return false, pgerr.Invalid("this is not a file from R's saveRDS() or save()").WithHint("If it is text, rename it to end in .txt.")
	}
	d.bytes(2, 1)
	version := d.int()
	d.bytes(2, 4) // the versions of R that wrote it and that can read it
	if version == 3 {
		// Windows calls its encodings CP1252 and so on. An unknown one leaves nil.
		if name := string(d.bytes(d.int(), 1)); !strings.EqualFold(name, "UTF-8") && !strings.HasPrefix(name, "ANSI") {
			d.native, _ = htmlindex.Get(name)
		}
	} else if version != 2 && d.Err == nil {
		return false, pgerr.Invalid("the file has version %d of R's format, and catdb reads 2 and 3", version).
			WithHint("In R, save it again with version = 3.")
	}
	return isWorkspace, d.Err
}
