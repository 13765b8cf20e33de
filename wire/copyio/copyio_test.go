package copyio

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgerrcode"
	"pgregory.net/rapid"

	"catdb/engine"
	"catdb/internal/pg/codec"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

var testOptions = []map[string][]string{
	{},
	{"delimiter": {","}, "null": {`\NA`}, "header": nil},
	{"format": {"csv"}},
	{"format": {"csv"}, "header": {"match"}, "delimiter": {";"}, "quote": {"'"}, "escape": {`\`}, "null": {"N"}},
	{"format": {"binary"}},
}

func layoutOf(options map[string][]string, names ...string) *Layout {
	layout, err := NewLayout(From, options, names)
	if err != nil {
		panic(err)
	}
	return layout
}

func openEngine(t testing.TB) *engine.Conn {
	db, err := engine.Open(engine.Config{})
	if err != nil {
		t.Fatal(err)
	}
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		conn.Close()
		db.Close()
	})
	return conn
}

// rewrite passes a source through DuckDB and writes it as COPY data.
func rewrite(t testing.TB, conn *engine.Conn, source engine.Source, layout *Layout, types ...pgtypes.Type) ([]byte, error) {
	slot := conn.DB().Publish(source)
	defer slot.Close()
	w := NewWriter(layout)
	data, _ := w.AppendHeader(nil)
	encoder := codec.Encoder{Zone: time.UTC}
	err := conn.EachChunk(t.Context(), "FROM "+slot.SQL(), func(chunk *engine.Chunk) error {
		var fields []codec.Field
		for i, kind := range types {
			fields = append(fields, codec.Field{Vector: chunk.Vector(i), Append: encoder.Appender(chunk.Vector(i), kind, layout.ValueFormat())})
		}
		for row := range chunk.Len() {
			data, _ = w.AppendRow(data, fields, row)
		}
		return encoder.Err
	})
	return append(data, w.Trailer()...), err
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	conn := openEngine(t)
	piece := rapid.SampledFrom([]string{"a", "é", "N", "NA", `\`, ".", ",", ";", `"`, "'", "\n", "\r", "\t", "\b", " "})
	cell := rapid.Ptr(rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string { return strings.Join(pieces, "") }), true)
	rapid.Check(t, func(r *rapid.T) {
		width := rapid.IntRange(1, 3).Draw(r, "width")
		layout := layoutOf(rapid.SampledFrom(testOptions).Draw(r, "options"), []string{"a", "b;", "c"}[:width]...)
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, width, width), 1, 5).Draw(r, "rows")
		var series []engine.Series
		for i := range width {
			texts := engine.Texts(layout.names[i], func(row int) string {
				if rows[row][i] == nil {
					return ""
				}
				return *rows[row][i]
			})
			series = append(series, texts.NullWhere(func(row int) bool { return rows[row][i] == nil }))
		}
		data, err := rewrite(t, conn, engine.NewFrame(len(rows), series...), layout, []pgtypes.Type{pgtypes.Text, pgtypes.Text, pgtypes.Text}[:width]...)
		if err != nil {
			r.Fatal(err)
		}
		// A small buffer makes rows straddle its end.
		reader := newRecords(iotest.OneByteReader(bytes.NewReader(data)), layout)
		reader.scanner.Buffer(make([]byte, rapid.IntRange(1, 20).Draw(r, "buffer")), MaxRowBytes)
		if got, err := readAll(reader); err != nil || !reflect.DeepEqual(got, rows) {
			r.Fatalf("%q did not read back: %v", data, err)
		}
	})
}

func readAll(reader *records) (rows [][]*string, err error) {
	for {
		fields, err := reader.next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		row := make([]*string, len(fields))
		for i, field := range fields {
			if field != nil {
				row[i] = new(string(field))
			}
		}
		rows = append(rows, row)
	}
}

func TestLongRowIsRefused(t *testing.T) {
	endless := bytes.NewReader(bytes.Repeat([]byte("x"), MaxRowBytes+1))
	if _, err := readAll(newRecords(endless, layoutOf(nil, "a"))); !pgerr.HasCode(err, pgerrcode.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestBrokenStreamIsNotTakenForItsEnd(t *testing.T) {
	broken := errors.New("broken")
	stream := io.MultiReader(strings.NewReader("1\n2"), iotest.ErrReader(broken))
	if _, err := readAll(newRecords(stream, layoutOf(nil, "a"))); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

// FuzzSource checks that any data are either refused as bad, or come to the same rows when written and read again.
func FuzzSource(f *testing.F) {
	f.Add(uint8(0), []byte("1\ta\\tb\\x41\\101\t{0.5,NULL}\t2024-01-01 10:00+01\n\\N\t\\N\t\\N\t\\N\n\\.\n"))
	f.Add(uint8(1), []byte("header\r\n1,\\NA,{},infinity\r\n"))
	f.Add(uint8(2), []byte("1,\"a\"\"\nb\",\"{1,2}\",\n"))
	f.Add(uint8(3), []byte("n;s;xs;at\n1;'a\\'';N;N"))
	f.Add(uint8(4), []byte(binaryHeader+"\x00\x04\x00\x00\x00\x04\x00\x00\x00\x07\x00\x00\x00\x01a\xff\xff\xff\xff\xff\xff\xff\xff"+binaryTrailer))
	conn := openEngine(f)
	types := []pgtypes.Type{pgtypes.Int4, pgtypes.Text, pgtypes.Float8.Array(), pgtypes.Timestamptz}
	f.Fuzz(func(t *testing.T, choice uint8, data []byte) {
		layout := layoutOf(testOptions[int(choice)%len(testOptions)], "n", "s", "xs", "at")
		pass := func(data []byte) ([]byte, error) {
			return rewrite(t, conn, NewSource(bytes.NewReader(data), layout, types, time.UTC), layout, types...)
		}
		once, err := pass(data)
		if err != nil {
			if pgerr.HasCode(err, pgerrcode.InternalError) {
				t.Fatal(err)
			}
			return
		}
		if twice, err := pass(once); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%q became %q: %v", once, twice, err)
		}
	})
}
