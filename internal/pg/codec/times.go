package codec

import (
	"math"
	"strconv"
	"time"

	"catdb/engine"
)

// DuckDB counts days and microseconds from 1970, and PostgreSQL from 2000.
// DuckDB's infinities are the largest value and its negative.
const (
	microsPerSecond = 1_000_000
	secondsPerDay   = 24 * 60 * 60
	microsPerDay    = secondsPerDay * microsPerSecond
	daysTo2000      = 10_957
	microsTo2000    = daysTo2000 * microsPerDay
)

func appendTimeInfinity(dst []byte, positive bool) []byte {
	if !positive {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendDate(dst []byte, days int32) []byte {
	if days == math.MaxInt32 || days == -math.MaxInt32 {
		return appendTimeInfinity(dst, days > 0)
	}
	return appendEra(appendDay(dst, time.Unix(int64(days)*secondsPerDay, 0).UTC()))
}

// appendTimestamp writes a timestamp in zone with its offset, or as it is when zone is nil.
func appendTimestamp(dst []byte, micros int64, zone *time.Location) []byte {
	if micros == math.MaxInt64 || micros == -math.MaxInt64 {
		return appendTimeInfinity(dst, micros > 0)
	}
	offset := 0
	if zone != nil {
		_, offset = time.UnixMicro(micros).In(zone).Zone()
	}
	micros += int64(offset) * microsPerSecond
	dst, bc := appendDay(dst, time.UnixMicro(micros).UTC())
	dst = appendClock(append(dst, ' '), uint64((micros%microsPerDay+microsPerDay)%microsPerDay))
	if zone != nil {
		dst = appendOffset(dst, offset)
	}
	return appendEra(dst, bc)
}

func appendDay(dst []byte, t time.Time) (_ []byte, bc bool) {
	year, month, day := t.Date()
	if bc = year <= 0; bc {
		year = 1 - year
	}
	dst = appendPadded(dst, uint64(year), 4)
	return appendPair(appendPair(dst, '-', int(month)), '-', day), bc
}

func appendEra(dst []byte, bc bool) []byte {
	if bc {
		return append(dst, " BC"...)
	}
	return dst
}

func appendPair(dst []byte, separator byte, v int) []byte {
	return append(dst, separator, '0'+byte(v/10), '0'+byte(v%10))
}

// appendClock writes hours, minutes and seconds, with no trailing zeros.
func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/microsPerSecond, micros%microsPerSecond
	dst = appendPadded(dst, seconds/3600, 2)
	dst = appendPair(appendPair(dst, ':', int(seconds/60%60)), ':', int(seconds%60))
	if fraction == 0 {
		return dst
	}
	digits := 6
	for ; fraction%10 == 0; digits-- {
		fraction /= 10
	}
	return appendPadded(append(dst, '.'), fraction, digits)
}

// appendOffset writes an offset given in seconds east of Greenwich.
func appendOffset(dst []byte, offset int) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = appendPair(dst, sign, offset/3600)
	if offset%3600 != 0 {
		dst = appendPair(dst, ':', offset/60%60)
	}
	if offset%60 != 0 {
		dst = appendPair(dst, ':', offset%60)
	}
	return dst
}

// splitTimeTZ unpacks DuckDB's TIME WITH TIME ZONE.
func splitTimeTZ(packed uint64) (micros uint64, offset int) {
	const offsetBits, largestOffset = 24, 16*60*60 - 1
	return packed >> offsetBits, largestOffset - int(packed&(1<<offsetBits-1))
}

// appendInterval writes v in the "postgres" IntervalStyle.
func appendInterval(dst []byte, v engine.Span) []byte {
	start, afterNegative := len(dst), false
	begin := func(positive bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && positive {
			dst = append(dst, '+')
		}
		afterNegative = !positive
	}
	units := [...]string{" year", " mon", " day"}
	for i, n := range [...]int32{v.Months / 12, v.Months % 12, v.Days} {
		if n == 0 {
			continue
		}
		begin(n > 0)
		dst = append(strconv.AppendInt(dst, int64(n), 10), units[i]...)
		if n != 1 {
			dst = append(dst, 's')
		}
	}
	if v.Micros == 0 && len(dst) > start {
		return dst
	}
	begin(v.Micros >= 0)
	if v.Micros < 0 {
		return appendClock(append(dst, '-'), -uint64(v.Micros))
	}
	return appendClock(dst, uint64(v.Micros))
}
