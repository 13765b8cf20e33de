package codec

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
	"catdb/internal/testenv"
	"catdb/internal/testenv/postgres"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openEngine(t testing.TB) *engine.Conn {
	db := must(engine.Open(engine.Config{}))
	conn := must(db.Connect())
	t.Cleanup(func() {
		conn.Close()
		db.Close()
	})
	return conn
}

// spelling is one value in both formats, or the SQLSTATE that refuses it.
type spelling struct{ text, binary, state string }

func (s spelling) String() string { return fmt.Sprintf("%q %x %s", s.text, s.binary, s.state) }

// pair is DuckDB behind the codec, beside a real PostgreSQL.
type pair struct {
	t        *testing.T
	duck     *engine.Conn
	postgres *pgconn.PgConn
	zone     *time.Location
}

const testZone = "America/St_Johns" // half hours, summer time, and seconds before 1935

func (p pair) ours(sql string, t pgtypes.Type, args ...engine.Value) (s spelling) {
	encoder := Encoder{Zone: p.zone}
	err := p.duck.EachChunk(p.t.Context(), sql, func(chunk *engine.Chunk) error {
		s.text = string(encoder.Appender(chunk.Vector(0), t, Text)(nil, 0))
		s.binary = string(encoder.Appender(chunk.Vector(0), t, Binary)(nil, 0))
		return encoder.Err
	}, args...)
	if err != nil {
		return spelling{state: pgerr.From(err, "?").Code}
	}
	return s
}

func (p pair) theirs(expression string, args ...[]byte) spelling {
	sql := fmt.Sprintf("SELECT %s, %[1]s", expression)
	result := p.postgres.ExecParams(p.t.Context(), sql, args, nil, nil, []int16{0, 1}).Read()
	if refusal, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
		return spelling{state: refusal.Code}
	}
	return spelling{text: string(result.Rows[0][0]), binary: string(result.Rows[0][1])}
}

// through sends input into DuckDB as a parameter and spells what comes out.
func (p pair) through(t pgtypes.Type, format Format, input string) spelling {
	value, err := NewDecoder(t, format, p.zone).Value([]byte(input))
	if err != nil {
		return spelling{state: pgerr.From(err, "?").Code}
	}
	target := t.DuckDB()
	for item := value.Type().Elem; item != nil && item.Elem != nil; item = item.Elem {
		target += "[]"
	}
	return p.ours("SELECT $1::"+target, t, value)
}

func (p pair) compare(t pgtypes.Type, input string) {
	p.t.Helper()
	want := p.theirs("$1::"+t.String(), []byte(input))
	if got := p.through(t, Text, input); got != want {
		p.t.Errorf("%s %q: got %v, want %v", t, input, got, want)
	}
	if want.state == "" {
		if got := p.through(t, Binary, want.binary); got != want {
			p.t.Errorf("%s %q in binary: got %v, want %v", t, input, got, want)
		}
	}
}

var inputs = map[pgtypes.Type][]string{
	pgtypes.Bool:   {"t", " TRUE ", "fa", "yes", "N", "on", "of", "o", "1", "0", "2", "", "truee"},
	pgtypes.Int2:   {"0", "-32768", "32767", "32768", "+5", " 7 ", "1.0", "1_0", "0x10", "", "-"},
	pgtypes.Int4:   {"-2147483648", "2147483648", "007", "1e3", "99999999999999999999"},
	pgtypes.Int8:   {"-9223372036854775808", "9223372036854775807", "9223372036854775808"},
	pgtypes.OID:    {"0", "4294967295", "4294967296"},
	pgtypes.Float4: {"0.1", "1e-4", "9.9e-5", "999999", "1e6", "1234567", "16777216", "3.4e38", "1e39", "1e-46", "1e-45", "-0", "-inf"},
	pgtypes.Float8: {
		"0", "-0", "0.1", ".5", "5.", "1e-4", "1e-5", "999999999999999", "1e15", "1e23", "9007199254740993", "1.7976931348623157e308",
		"5e-324", "1e309", "1e-400", "0e5", "Infinity", "-INF", "1_0", "1,5", "", " 2 ", "0.30000000000000004", "123456789.123456",
	},
	pgtypes.Numeric:              {"0", "-1.5", "10000", "0.0001", "0.00001", "1e5", "abc", "0x1", "1_0", " 3 "},
	pgtypes.NumericOf(4, 2):      {"0", "1.5", "-0.05", "99.994", "1.005", "-1.005"},
	pgtypes.NumericOf(9, 0):      {"100000000", "-10", "2.5"},
	pgtypes.NumericOf(18, 9):     {"0.000000001", "-123456789.5"},
	pgtypes.NumericOf(38, 0):     {"99999999999999999999999999999999999999", "-18446744073709551616", "1000000000000000000000000000000000000"},
	pgtypes.NumericOf(38, 18):    {"12345678901234567890.123456789012345678"},
	pgtypes.Text:                 {"", "é漢 \t\\", "\xff", "a\x00b"},
	pgtypes.Name:                 {"pg_class"},
	pgtypes.Char:                 {"r"},
	pgtypes.BPChar.WithLength(4): {"é", "abcd", "ab     "},
	pgtypes.Bytea:                {"", `\x`, `\x00ff 4A`, `\x0`, `\xzz`, `a\\b\001`, `\9`, `\400`},
	pgtypes.UUID:                 {"80000000-0000-0000-0000-000000000005", "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "00000000-0000-0000-0000-000000000000", "x"},
	pgtypes.JSON:                 {`{"a":  [1, null]}`, `{`},
	pgtypes.JSONB:                {`{"a": [1, null]}`},
	pgtypes.Date: {
		"2024-02-29", "2023-02-29", "2024-13-01", "0000-01-01", "1969-12-31", "0001-01-01 BC", "0044-03-15 BC", "12345-6-7", "infinity",
		"-infinity", "epoch", "20240131", "1/31/2024", "2024/01/31", "2024-01-31 +05:30", "2024-01-31 23:30:00-08", "soon", "",
	},
	pgtypes.Time:   {"00:00", "1:02:03.0004", "24:00:00", "24:00:01", "23:59:59.9999999", "12:60", "10:00:00+02", "2024-01-01 10:00", "10", "1:30 PM", "12:05 am"},
	pgtypes.Timetz: {"10:00:00+02", "23:59:59.5-03:30"},
	pgtypes.Timestamp: {
		"1999-12-31 23:59:59.000005", "1969-12-31T23:59:59.5", "2024-01-01", "2024-01-01 10:00:00+02", "0100-01-01 00:00:00 BC",
		"infinity", "-infinity", "2024-01-01 24:00", "2016-12-31 23:59:60", "294000-01-01",
	},
	pgtypes.Timestamptz: {
		"2024-06-01 12:00:00Z", "2024-01-01 12:00:00.25+0530", "2024-01-01 12:00 -8", "1900-01-01 00:00", "2024-03-10 02:30", "2024-11-03 01:30",
		"2024-11-02 12:00", "2024-11-03 02:30", "2024-06-01 12:00 Europe/Paris", "2024-06-01 12:00 UTC", "2200-07-01 00:00+00", "0001-06-01 00:00:00+00 BC", "infinity",
	},
	pgtypes.Interval: {
		"0", "1 day", "-1 day", "1 year 2 mons 3 days 04:05:06.7", "-1 years -2 mons +3 days -04:05:06", "-1 days +02:00:00", "100:00:00", "-00:00:00.000001",
		"2 days 3.5 seconds", "1 years 2 mons 0 days 0 hours 0 mins 1.5 secs", "2 day 0:00:03.500000", "1.5 months", "1.5 days", "1.3 years", "1.5 weeks", "5", "1:30", "1-2", "3 4:05:06",
		"@ 1 hour ago", "P1Y2M3DT4H5M6.5S", "PT-1.5H", "P2W", "10 ms", "1h30m", "1 day 1 day", "1 hour 2:00", "-1-2", "- 1.25 mons", "1 2", "P", "1 fortnight", "3000000000 days", "",
	},
	pgtypes.Int4.Array():        {"{}", "{1, NULL ,3}", "{{1,2},{3,4}}", "{{1},{2,3}}", "{1,{2}}", "{1,}", "{,}", "{1", "1", "{1}x", "[1:2]={5,6}", `{"7"}`, "{x}", "{{{1}},{{2}}}", ""},
	pgtypes.Float8.Array():      {"{0.5,Infinity,1e20}"},
	pgtypes.Bool.Array():        {"{t,f,null}"},
	pgtypes.Bytea.Array():       {`{"\\x00",NULL}`},
	pgtypes.Text.Array():        {`{a b,"","NULL",nUll,"q\"\\", x ,\ y,"{,}",é}`, `{"a"b}`, `{a"b}`, `{"a}`, `{N\ULL}`},
	pgtypes.Numeric.Array():     {"{1.5,-2}"},
	pgtypes.Timestamptz.Array(): {`{"2024-01-01 00:00+00"}`},
	pgtypes.Int2Vector:          {"1 2 3"},
	pgtypes.OIDVector:           {"23 25", ""},
}

// layouts pair a DuckDB value with a PostgreSQL type that has another layout.
var layouts = []struct {
	duckDB   string
	t        pgtypes.Type
	postgres string
}{
	{"7::BIGINT", pgtypes.Int4, "7"}, {"-7::HUGEINT", pgtypes.Int2, "-7::int2"}, {"200::UTINYINT", pgtypes.Int8, "200::int8"},
	{"3000000000", pgtypes.Int4, "3000000000::int4"}, {"2::HUGEINT ** 64", pgtypes.Int8, "(2::numeric ^ 64)::int8"},
	{"4.00", pgtypes.Int4, "4"}, {"4::DOUBLE", pgtypes.Int8, "4::int8"}, {"0.1", pgtypes.Float8, "0.1::float8"},
	{"3", pgtypes.Float8, "3::float8"}, {"0.1::DOUBLE", pgtypes.Float4, "0.1::float4"}, {"0.5::FLOAT", pgtypes.Float8, "0.5::float8"},
	{"'NaN'::FLOAT", pgtypes.Float4, "'NaN'::float4"},
	{"1e20::DOUBLE", pgtypes.Numeric, "1e20"}, {"1.5e-7::DOUBLE", pgtypes.Numeric, "0.00000015"}, {"'-0'::DOUBLE", pgtypes.Numeric, "0::numeric"},
	{"'NaN'::DOUBLE", pgtypes.Numeric, "'NaN'::numeric"}, {"'-inf'::DOUBLE", pgtypes.Numeric, "'-inf'::numeric"}, {"2.5::DOUBLE", pgtypes.NumericOf(6, 2), "2.50"},
	{"18446744073709551615::UBIGINT", pgtypes.Numeric, "18446744073709551615"},
	{"'-170141183460469231731687303715884105728'::HUGEINT", pgtypes.Numeric, "-170141183460469231731687303715884105728"},
	{"'340282366920938463463374607431768211455'::UHUGEINT", pgtypes.Numeric, "340282366920938463463374607431768211455"},
	{"'b'::ENUM('a', 'b')", pgtypes.Text, "'b'::text"}, {"12", pgtypes.Text, "'12'::text"},
	{"'2024-01-02 03:04:05'::TIMESTAMP_S", pgtypes.Timestamp, "'2024-01-02 03:04:05'::timestamp"},
	{"'1969-01-02 03:04:05.123456789'::TIMESTAMP_NS", pgtypes.Timestamp, "'1969-01-02 03:04:05.123456'::timestamp"},
	{"'2024-01-02'::DATE", pgtypes.Timestamptz, "'2024-01-02'::timestamptz"},
	{"[1, 2]::BIGINT[2]", pgtypes.Int4.Array(), "ARRAY[1, 2]"}, {"[[1], [2, 3]]", pgtypes.Int4.Array(), "ARRAY[ARRAY[1], ARRAY[2, 3]]"},
	{`{a: 1, b: 'x "y" \', c: NULL::INT, d: [1, 2], e: ''}`, pgtypes.Record, `ROW(1, 'x "y" \'::text, NULL::int, ARRAY[1, 2], ''::text)`},
	{"[{a: 1, b: true}]", pgtypes.Record.Array(), "ARRAY[ROW(1, true)]"},
}

func TestAgainstPostgreSQL(t *testing.T) {
	server, err := postgres.Start()
	if errors.Is(err, postgres.ErrNotInstalled) {
		testenv.Missing(t, "PostgreSQL")
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = server.Stop() }()
	conn := must(pgconn.Connect(t.Context(), server.URL+"&timezone="+testZone))
	defer conn.Close(t.Context())
	p := pair{t, openEngine(t), conn, must(time.LoadLocation(testZone))}

	for kind, texts := range inputs {
		for _, text := range texts {
			p.compare(kind, text)
		}
	}
	for _, c := range layouts {
		if got, want := p.ours("SELECT "+c.duckDB, c.t), p.theirs(c.postgres); got != want {
			t.Errorf("%s as %s: got %v, want %v", c.duckDB, c.t, got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for kind, generate := range generators {
		items := make([]string, 3000)
		for i := range items {
			items[i] = generate(random)
		}
		p.compareMany(kind, items)
	}
}

// compareMany compares one array, and its items singly only if that differs.
func (p pair) compareMany(t pgtypes.Type, items []string) {
	literal := `{"` + strings.Join(items, `","`) + `"}`
	want := p.theirs("$1::"+t.Array().String(), []byte(literal))
	if want.state == "" && p.through(t.Array(), Text, literal) == want && p.through(t.Array(), Binary, want.binary) == want {
		return
	}
	p.t.Errorf("an array of random %s differs", t)
	for _, item := range items {
		p.compare(t, item)
	}
}

var generators = map[pgtypes.Type]func(*rand.Rand) string{
	pgtypes.Float8: func(r *rand.Rand) string {
		if r.IntN(2) == 0 {
			return fmt.Sprintf("%de%d", r.Int64()>>r.IntN(63), r.IntN(45)-22)
		}
		return strconv.FormatFloat(math.Float64frombits(r.Uint64N(0x7ff<<52)), 'g', -1, 64)
	},
	pgtypes.Float4: func(r *rand.Rand) string { return fmt.Sprintf("%de%d", r.Int32()>>r.IntN(31), r.IntN(30)-15) },
	pgtypes.NumericOf(38, 7): func(r *rand.Rand) string {
		return fmt.Sprintf("%d.%de%d", r.Int64()>>r.IntN(63)-5, r.IntN(1000), r.IntN(16)-4)
	},
	pgtypes.Timestamptz: func(r *rand.Rand) string {
		return time.UnixMicro(r.Int64N(1<<53) - 1<<52).UTC().Format("2006-01-02 15:04:05.999999")
	},
	pgtypes.Interval: func(r *rand.Rand) string {
		return fmt.Sprintf("%d mons %d days %d microseconds", r.IntN(51)-25, r.IntN(5)-2, (r.Int64()-1<<62)>>(24+r.IntN(39)))
	},
}

func TestWritingAllocatesNothing(t *testing.T) {
	const sql = `SELECT 1, 0.1::DOUBLE, 1.5::DECIMAL(30, 2), 'text', now(), current_date, INTERVAL 3 DAY, uuid(), ['a b', NULL], [[1.5::FLOAT]], 'x'::BLOB`
	err := openEngine(t).EachChunk(t.Context(), sql, func(chunk *engine.Chunk) error {
		encoder := Encoder{Zone: time.UTC}
		var fields []Field
		for i := range 11 {
			for _, format := range []Format{Text, Binary} {
				v := chunk.Vector(i)
				fields = append(fields, Field{v, encoder.Appender(v, pgtypes.Of(*v.Type), format)})
			}
		}
		buffer := make([]byte, 0, 4096)
		if count := testing.AllocsPerRun(10, func() { buffer = AppendRow(buffer[:0], fields, 0) }); count != 0 {
			t.Errorf("a row takes %v allocations", count)
		}
		return encoder.Err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// FuzzDecoder checks that any input gives a value or an error with a SQLSTATE, and is left as it was.
func FuzzDecoder(f *testing.F) {
	for kind, texts := range inputs {
		for _, text := range texts {
			f.Add(kind.OID, false, []byte(text))
		}
	}
	f.Add(pgtypes.Numeric.OID, true, []byte{0, 2, 0, 0, 0x40, 0, 0, 2, 0, 1, 0x13, 0x88})
	f.Add(pgtypes.Int2.Array().OID, true, []byte{0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 21, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 2, 0, 7})
	f.Fuzz(func(t *testing.T, oid uint32, inBinary bool, input []byte) {
		kind, known := pgtypes.ByOID(oid)
		if !known {
			kind.OID = pgtypes.All()[int(oid)%len(pgtypes.All())].OID
		}
		format, original := Text, bytes.Clone(input)
		if inBinary {
			format = Binary
		}
		if _, err := NewDecoder(kind, format, time.UTC).Value(input); err != nil && pgerr.From(err, "").Code == "" {
			t.Errorf("no SQLSTATE in %v", err)
		}
		if !bytes.Equal(input, original) {
			t.Error("the input changed")
		}
	})
}
