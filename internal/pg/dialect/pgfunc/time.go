package pgfunc

import (
	"math"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

const (
	microsPerDay = 24 * 60 * 60 * 1_000_000
	daysPerMonth = 30
)

func timeScalars() []engine.Scalar {
	instant := fixed[int64](engine.TimestampTZ)
	clock := strict("clock", instant, func(engine.Row) (int64, error) { return time.Now().UnixMicro(), nil })
	clock.Volatile = true
	return []engine.Scalar{
		clock,
		strict("scale", interval, func(row engine.Row) (engine.Span, error) {
			return scaleInterval(valueAt[engine.Span](row, 0), row.Float(1), row.Float(2))
		}, interval.typ, double.typ, double.typ),
		strict("justify", interval, func(row engine.Row) (engine.Span, error) {
			return justify(valueAt[engine.Span](row, 0), row.Text(1)), nil
		}, interval.typ, text.typ),
		strict("parse_time", text, func(row engine.Row) (string, error) { return parseTime(row.Text(0), row.Text(1)) }, text.typ, text.typ),
		strict("to_char", text, func(row engine.Row) (string, error) {
			return formatNumber(row.Text(0), row.Text(1), int(row.Int(2)))
		}, text.typ, text.typ, integer.typ),
		strict("to_char", text, func(row engine.Row) (string, error) {
			return formatInterval(valueAt[engine.Span](row, 0), row.Text(1))
		}, interval.typ, text.typ),
		vectorwise("to_char", text.typ, []engine.Type{engine.Timestamp.Type(), text.typ}, timeFormatter(false)),
		vectorwise("to_char", text.typ, []engine.Type{instant.typ, text.typ, text.typ}, timeFormatter(true)),
	}
}

func timeFormatter(hasZone bool) func(*engine.Chunk, *engine.Vector) func(engine.Row) error {
	return func(_ *engine.Chunk, out *engine.Vector) func(engine.Row) error {
		var template string
		var tokens []token
		var zone *time.Location
		if !hasZone {
			zone = time.FixedZone("", 0)
		}
		return func(row engine.Row) (err error) {
			if zone == nil {
				if zone, err = loadZone(row.Text(2)); err != nil {
					return err
				}
			}
			if string(row.Bytes(1)) != template {
				template = row.Text(1)
				tokens = timeTokens(template)
			}
			micros := valueAt[int64](row, 0)
			if template == "" || micros == math.MaxInt64 || micros == -math.MaxInt64 {
				out.SetNull(row.Index)
				return nil
			}
			out.SetText(row.Index, formatTime(time.UnixMicro(micros).In(zone), tokens))
			return nil
		}
	}
}

// scaleInterval multiplies and divides each field, and spills fractions of months and days downwards.
func scaleInterval(span engine.Span, factor, divisor float64) (engine.Span, error) {
	if divisor == 0 {
		return span, errDivisionByZero
	}
	scaled := func(n float64) float64 { return n * factor / divisor }
	toMicro := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthFraction := math.Modf(scaled(float64(span.Months)))
	days, dayFraction := math.Modf(scaled(float64(span.Days)))
	spilledDays, spilledFraction := math.Modf(toMicro(monthFraction * daysPerMonth))
	seconds := toMicro((dayFraction + spilledFraction) * 86400)
	wholeDays := math.Trunc(seconds / 86400)
	days += spilledDays + wholeDays
	micros := math.RoundToEven(scaled(float64(span.Micros)) + (seconds-wholeDays*86400)*1e6)
	if fits := math.Abs(months) <= math.MaxInt32 && math.Abs(days) <= math.MaxInt32 && math.Abs(micros) < math.MaxInt64; !fits {
		return span, pgerr.New(pgerrcode.DatetimeFieldOverflow, "interval out of range")
	}
	return engine.Span{Months: int32(months), Days: int32(days), Micros: int64(micros)}, nil
}

// justify carries whole days out of the hours, whole months out of the days, or both, and leaves one sign.
func justify(span engine.Span, function string) engine.Span {
	months, days, micros := int64(span.Months), int64(span.Days), span.Micros
	switch function {
	case "justify_hours":
		days, micros = carry(days, micros, microsPerDay)
	case "justify_days":
		months, days = carry(months, days, daysPerMonth)
	default:
		days, micros = carry(months*daysPerMonth+days, micros, microsPerDay)
		months, days = carry(0, days, daysPerMonth)
	}
	return engine.Span{Months: int32(months), Days: int32(days), Micros: micros}
}

func carry(high, low, base int64) (int64, int64) {
	high, low = high+low/base, low%base
	switch {
	case high > 0 && low < 0:
		return high - 1, low + base
	case high < 0 && low > 0:
		return high + 1, low - base
	}
	return high, low
}
