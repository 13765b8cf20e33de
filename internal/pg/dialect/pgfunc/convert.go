package pgfunc

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/codec"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

func conversionScalars() []engine.Scalar {
	floatText := func(id engine.TypeID, as pgtypes.Type) engine.Scalar {
		return encoder(func(row engine.Row) pgtypes.Type {
			if row.Bool(1) {
				return as
			}
			return pgtypes.Numeric
		}, id.Type(), boolean.typ)
	}
	return []engine.Scalar{
		vectorwise("input", text.typ, []engine.Type{text.typ, integer.typ}, checkInput),
		decoder("bytea", pgtypes.Bytea), decoder("interval", pgtypes.Interval), decoder("array_input", pgtypes.Text.Array()),
		decoder("date", pgtypes.Date), decoder("time", pgtypes.Time), decoder("timestamp", pgtypes.Timestamp),
		decoder("timestamptz", pgtypes.Timestamptz, text.typ),
		encoder(always(pgtypes.Date), engine.Date.Type()), encoder(always(pgtypes.Timestamp), engine.Timestamp.Type()),
		encoder(always(pgtypes.Timestamptz), engine.TimestampTZ.Type(), text.typ),
		floatText(engine.Double, pgtypes.Float8), floatText(engine.Real, pgtypes.Float4),
		encoder(always(pgtypes.Interval), interval.typ),
		encoder(always(pgtypes.Text.Array()), texts.typ),
		strict("record_text", text, func(row engine.Row) (string, error) { return recordText(textsAt(row, 0)), nil }, texts.typ),
	}
}

func always(t pgtypes.Type) func(engine.Row) pgtypes.Type {
	return func(engine.Row) pgtypes.Type { return t }
}

var zones sync.Map // name → *time.Location

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

// zoneFor returns the zone that the second argument names, if the type needs one.
func zoneFor(t pgtypes.Type, row engine.Row) (*time.Location, error) {
	if t.Is(pgtypes.Timestamptz) {
		return loadZone(row.Text(1))
	}
	return time.UTC, nil
}

// decoder reads its first argument as the wire would for a type.
func decoder(name string, t pgtypes.Type, more ...engine.Type) engine.Scalar {
	layout := codec.NewDecoder(t, codec.Text, time.UTC).Layout()
	return vectorwise(name, layout, append([]engine.Type{text.typ}, more...), func(_ *engine.Chunk, out *engine.Vector) func(engine.Row) error {
		var d *codec.Decoder
		return func(row engine.Row) error {
			if d == nil {
				zone, err := zoneFor(t, row)
				if err != nil {
					return err
				}
				d = codec.NewDecoder(t, codec.Text, zone)
			}
			return d.Set(out, row.Index, row.Bytes(0))
		}
	})
}

// encoder prints its first argument as the wire would for a type.
func encoder(typeOf func(engine.Row) pgtypes.Type, params ...engine.Type) engine.Scalar {
	return vectorwise("text", text.typ, params, func(args *engine.Chunk, out *engine.Vector) func(engine.Row) error {
		var e codec.Encoder
		var write codec.Appender
		var buffer []byte
		return func(row engine.Row) (err error) {
			if write == nil {
				if e.Zone, err = zoneFor(typeOf(row), row); err != nil {
					return err
				}
				write = e.Appender(args.Vector(0), typeOf(row), codec.Text)
			}
			buffer = write(buffer[:0], row.Index)
			out.SetBytes(row.Index, buffer)
			return e.Err
		}
	})
}

func checkInput(_ *engine.Chunk, out *engine.Vector) func(engine.Row) error {
	var read func(string) (string, error)
	return func(row engine.Row) error {
		if read == nil {
			read = reader(pgtypes.Type{OID: uint32(row.Int(1)), Mod: pgtypes.NoMod})
		}
		plain, err := read(row.Text(0))
		out.SetText(row.Index, plain)
		return err
	}
}

// Input checks text as PostgreSQL would for a type, and respells it for DuckDB's cast to read the same value.
func Input(text string, t pgtypes.Type) (string, error) { return reader(t.Bare())(text) }

func reader(t pgtypes.Type) func(string) (string, error) {
	if t.Is(pgtypes.JSON) || t.Is(pgtypes.JSONB) {
		return func(s string) (string, error) {
			if normal, err := normalizeJSON(s); err != nil || t.Is(pgtypes.JSONB) {
				return normal, err
			}
			return s, nil
		}
	}
	d := codec.NewDecoder(t, codec.Text, time.UTC)
	return func(s string) (string, error) {
		if _, err := d.Value(append([]byte{}, s...)); err != nil {
			return "", err
		}
		s = strings.TrimSpace(s)
		switch {
		case t.Is(pgtypes.Bool):
			return strconv.FormatBool(strings.ContainsAny(s[:1], "tTyY1") || strings.EqualFold(s, "on")), nil
		case t.Is(pgtypes.UUID) && !uuidText.MatchString(s):
			return "", pgerr.New(pgerrcode.InvalidTextRepresentation, "invalid input syntax for type uuid: %q", s)
		case t.Is(pgtypes.Numeric):
			return plainDecimal(s)
		}
		return s, nil
	}
}

var uuidText = regexp.MustCompile(`^\{?([[:xdigit:]]{4}-?){8}\}?$`)

// maxExponent is beyond any number that catdb holds.
const maxExponent = 1000

// plainDecimal spells a number with no exponent, plus sign or leading zeros, and keeps its scale.
func plainDecimal(s string) (string, error) {
	mantissa, exponentText, _ := strings.Cut(strings.ToLower(s), "e")
	exponent, _ := strconv.Atoi(exponentText)
	if exponent < -maxExponent || exponent > maxExponent {
		return "", pgerr.New(pgerrcode.NumericValueOutOfRange, "%q is out of range for type numeric", s)
	}
	value, ok := new(big.Rat).SetString(s)
	if !ok {
		return strings.TrimPrefix(s, "+"), nil // NaN or an infinity
	}
	_, fraction, _ := strings.Cut(mantissa, ".")
	return value.FloatString(max(len(fraction)-exponent, 0)), nil
}

var recordEscapes = strings.NewReplacer(`"`, `""`, `\`, `\\`)

func recordText(fields []*string) string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		switch {
		case field == nil:
		case *field == "" || strings.ContainsAny(*field, "\"\\(), \t\n\r\v\f"):
			parts[i] = `"` + recordEscapes.Replace(*field) + `"`
		default:
			parts[i] = *field
		}
	}
	return "(" + strings.Join(parts, ",") + ")"
}
