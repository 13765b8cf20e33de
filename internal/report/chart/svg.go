package chart

import (
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// canvas writes SVG. It states a style once for a run of shapes, and rounds to a tenth of a point.
type canvas struct {
	body  strings.Builder
	group string // the attributes of the open g element
}

type spot struct{ x, y float64 }

func (c *canvas) add(style, element string) {
	if style != c.group {
		if c.group != "" {
			c.body.WriteString("</g>\n")
		}
		c.group = style
		c.body.WriteString("<g " + style + ">")
	}
	c.body.WriteString(element)
}

func fill(color string) string { return `fill="` + color + `"` }

func stroke(color string, width float64) string {
	return `fill="none" stroke="` + color + `" stroke-width="` + short(width) + `"`
}

func outlined(color, outline string, width float64) string {
	return fill(color) + ` stroke="` + outline + `" stroke-width="` + short(width) + `"`
}

func translucent(style string, opacity float64) string {
	return fmt.Sprintf(`%s fill-opacity="%[2]g" stroke-opacity="%[2]g"`, style, opacity)
}

func steps(spots []spot) string {
	var text strings.Builder
	text.WriteString("M")
	for i, s := range spots {
		if i > 0 {
			text.WriteString(" ")
		}
		text.WriteString(short(s.x) + " " + short(s.y))
	}
	return text.String()
}

func (c *canvas) line(style string, spots ...spot) {
	if len(spots) > 1 {
		c.add(style, `<path d="`+steps(spots)+`"/>`)
	}
}

func (c *canvas) polygon(style string, spots ...spot) { c.add(style, `<path d="`+steps(spots)+`z"/>`) }

func (c *canvas) box(style string, from, to spot) {
	c.add(style, `<path d="`+steps([]spot{from})+"H"+short(to.x)+"V"+short(to.y)+"H"+short(from.x)+`z"/>`)
}

func (c *canvas) circle(style string, at spot, radius float64) {
	c.add(style, `<circle cx="`+short(at.x)+`" cy="`+short(at.y)+`" r="`+short(radius)+`"/>`)
}

func (c *canvas) picture(png []byte, corner spot, side float64) {
	c.add(`image-rendering="optimizeSpeed" style="image-rendering:pixelated"`, fmt.Sprintf(`<image x="%s" y="%s" width="%[3]s" height="%[3]s" xlink:href="data:image/png;base64,%s"/>`,
		short(corner.x), short(corner.y), short(side), base64.StdEncoding.EncodeToString(png)))
}

// anchor is the part of a text that stands at its position.
type anchor string

const (
	start  anchor = "start"
	middle anchor = "middle"
	end    anchor = "end"
)

// pen is a way to write. Text is centred on its position's height.
type pen struct {
	size          float64
	color         string
	anchor        anchor
	upright, bold bool
}

func (c *canvas) text(with pen, at spot, text string) {
	if text == "" {
		return
	}
	style := fmt.Sprintf(`%s font-size="%s" text-anchor="%s"`, fill(with.color), short(with.size), with.anchor)
	if with.bold {
		style += ` font-weight="bold"`
	}
	if with.upright {
		style += ` transform="rotate(-90)"`
		at = spot{-at.y, at.x}
	}
	// Arial has the widths that the layout assumes. A stand-in for it is squeezed to them.
	var length string
	if len(text) > 8 {
		length = ` textLength="` + short(textWidth(text, with.size)) + `" lengthAdjust="spacingAndGlyphs"`
	}
	c.add(style, fmt.Sprintf(`<text x="%s" y="%s"%s>%s</text>`, short(at.x), short(at.y+0.35*with.size), length, escape(text)))
}

func (c *canvas) document(title string, width, height float64) string {
	const millimetres = 25.4 / 72
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" role="img" width="%smm" height="%smm" `+
		`viewBox="0 0 %[3]s %[4]s" font-family="Arial, Helvetica, 'Liberation Sans', sans-serif" stroke-linejoin="round">
<title>%[5]s</title>
<rect width="%[3]s" height="%[4]s" fill="#fff"/>
%[6]s</g>
</svg>
`, short(width*millimetres), short(height*millimetres), short(width), short(height), escape(title), &c.body)
}

func short(length float64) string { return strconv.FormatFloat(math.Round(length*10)/10, 'f', -1, 64) }

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
	return escaped.String()
}
