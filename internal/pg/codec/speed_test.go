package codec

import (
	"testing"
	"time"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

func BenchmarkAppendRow(b *testing.B) {
	conn := openEngine(b)
	for name, value := range map[string]string{
		"int8": "i * 2441", "int4": "(i * 12)::INT", "text": "'image' || i", "bool": "i % 2 = 0", "short float": "round(random(), 4)", "float": "random()",
		"numeric": "(i / 7)::DECIMAL(9, 2)", "timestamptz": "now() + to_seconds(i)",
	} {
		rows := must(conn.Query(b.Context(), "SELECT "+value+" FROM range(2048) AS t(i)"))
		v := must(rows.Next(b.Context())).Vector(0)
		for format, formatName := range []string{"text", "binary"} {
			b.Run(name+"/"+formatName, func(b *testing.B) {
				fields := []Field{{v, (&Encoder{Zone: time.UTC}).Appender(v, pgtypes.Of(*v.Type), Format(format))}}
				var buffer []byte
				for row := 0; b.Loop(); row++ {
					buffer = AppendRow(buffer[:0], fields, row%engine.ChunkRows)
				}
			})
		}
		rows.Close()
	}
}
