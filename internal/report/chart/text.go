package chart

import (
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

const (
	fontSize     = 7
	titleSize    = 8
	smallestSize = 5 // that journals allow
)

// arial is Liberation Sans, which has Arial's widths.
var arial = sync.OnceValue(func() *sfnt.Font {
	face, err := sfnt.Parse(liberationsansregular.TTF)
	if err != nil {
		panic(err)
	}
	return face
})

func textWidth(text string, size float64) (width float64) {
	const em = 1000
	var buffer sfnt.Buffer
	for _, r := range text {
		advance := fixed.Int26_6(em) // of a letter from another font, as in Chinese
		if glyph, err := arial().GlyphIndex(&buffer, r); err == nil && glyph != 0 {
			advance, _ = arial().GlyphAdvance(&buffer, glyph, em, font.HintingNone) // the glyph exists
		}
		width += float64(advance) / em * size
	}
	return width
}

// shorten puts text on one line, and cuts its middle to fit, since names often differ only at one end.
func shorten(text string, size, room float64) string {
	const maxRunes = 160
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
	text = string(runes)
	for keep := min(len(runes)-1, maxRunes); keep > 0 && textWidth(text, size) > room; keep-- {
		text = string(runes[:(keep+1)/2]) + "…" + string(runes[len(runes)-keep/2:])
	}
	return text
}

// wrap breaks text that is too wide into two lines, after the space or underscore that makes them most alike.
func wrap(text string, size, room float64) []string {
	if text == "" {
		return nil
	}
	lines, widest := []string{text}, textWidth(text, size)
	if widest > room {
		for i, r := range text[:min(len(text), 300)] {
			if r != ' ' && r != '_' {
				continue
			}
			first, second := strings.TrimSpace(text[:i+1]), text[i+1:]
			if width := max(textWidth(first, size), textWidth(second, size)); width < widest {
				lines, widest = []string{first, second}, width
			}
		}
	}
	for i, line := range lines {
		lines[i] = shorten(line, size, room)
	}
	return lines
}
