package terminal

import (
	"image/color"
	"strings"

	"github.com/boombuler/barcode/qr"
)

// QRCode prints text as a QR code, two rows to a line. It draws the light squares, so without colour it suits a dark screen.
func (p *Printer) QRCode(text string) error {
	const margin = 4
	code, err := qr.Encode(text, qr.L, qr.Auto)
	if err != nil {
		return err
	}
	size := code.Bounds().Dx()
	light := func(x, y int) int {
		if x >= 0 && x < size && y >= 0 && y < size && code.At(x, y) == color.Black {
			return 0
		}
		return 1
	}
	for y := -margin; y < size+margin; y += 2 {
		var line strings.Builder
		for x := -margin; x < size+margin; x++ {
			line.WriteString([]string{" ", "▄", "▀", "█"}[2*light(x, y)+light(x, y+1)])
		}
		p.Println(span("97;40", line.String()))
	}
	return nil
}
