package terminal

import (
	"fmt"
	"image/color"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/boombuler/barcode/qr"
	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

const columnGap = 2

// A Printer makes everything that it prints harmless. It is safe for concurrent use.
type Printer struct {
	w      io.Writer
	width  int // of the terminal; 0 for a file or a pipe
	colour bool

	mu          sync.Mutex
	statusWidth int // of the status line now on the screen
	err         error
}

// New returns a Printer that suits what file is connected to.
func New(file *os.File) *Printer {
	p := &Printer{w: file}
	if fd := int(file.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		p.width = 80
		if width, _, err := term.GetSize(fd); err == nil && width > 0 {
			p.width = width
		}
		p.colour = os.Getenv("NO_COLOR") == "" && enableColour(file)
	}
	return p
}

// IsTerminal reports whether the output is a terminal that can redraw a line.
func (p *Printer) IsTerminal() bool { return p.width > 0 }

// Err returns the first error in writing, after which nothing more is written.
func (p *Printer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Println prints Spans and other values with nothing between them, and ends the line unless they do.
func (p *Printer) Println(parts ...any) {
	var line strings.Builder
	for _, part := range parts {
		if s, ok := part.(Span); ok {
			line.WriteString(p.paint(s))
		} else {
			line.WriteString(Harmless(fmt.Sprint(part)))
		}
	}
	p.print(strings.TrimSuffix(line.String(), "\n")+"\n", 0)
}

// Write prints whole lines for those that need an io.Writer.
func (p *Printer) Write(lines []byte) (int, error) {
	p.print(Harmless(string(lines)), 0)
	return len(lines), p.Err()
}

// Table prints rows in aligned columns, or nothing if there are none. On a terminal, the last column is cut to fit.
func (p *Printer) Table(header []string, rows [][]Span) { p.NewGrowingTable(header...).Add(rows) }

// A GrowingTable takes its rows a few at a time. A column widens when a later row needs it, and never narrows.
type GrowingTable struct {
	printer *Printer
	header  []Span // nil once it is printed
	widths  []int
}

// NewGrowingTable prints nothing until there is a row.
func (p *Printer) NewGrowingTable(header ...string) *GrowingTable {
	table := &GrowingTable{printer: p, widths: make([]int, len(header)-1)}
	for _, title := range header {
		table.header = append(table.header, Dim(title))
	}
	return table
}

// Add prints more rows.
func (t *GrowingTable) Add(rows [][]Span) {
	if t.header != nil && len(rows) > 0 {
		rows, t.header = append([][]Span{t.header}, rows...), nil
	}
	for _, row := range rows {
		for i := range t.widths {
			t.widths[i] = max(t.widths[i], runewidth.StringWidth(row[i].text)+columnGap)
		}
	}
	for _, row := range rows {
		t.printer.printRow(row, t.widths)
	}
}

func (p *Printer) printRow(row []Span, widths []int) {
	const narrowestCut = 20 // below this a wrapped line says more than a cut one
	var line strings.Builder
	room := p.width
	for i, width := range widths {
		line.WriteString(p.paint(row[i]) + strings.Repeat(" ", width-runewidth.StringWidth(row[i].text)))
		room -= width
	}
	last := row[len(widths)]
	if room >= narrowestCut {
		last.text = runewidth.Truncate(last.text, room, "...")
	}
	p.print(strings.TrimRight(line.String()+p.paint(last), " ")+"\n", 0)
}

func (p *Printer) paint(s Span) string {
	if !p.colour || s.style == "" || s.text == "" {
		return s.text
	}
	return "\x1b[" + s.style + "m" + s.text + "\x1b[0m"
}

// showStatus shows a line on the terminal until anything else is printed.
func (p *Printer) showStatus(text string) {
	status := Dim(text)
	status.text = runewidth.Truncate(status.text, p.width-1, "...") // a wrapped line could not be erased
	p.print(p.paint(status), runewidth.StringWidth(status.text))
}

func (p *Printer) print(text string, statusWidth int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.statusWidth > 0 {
		text = "\r" + strings.Repeat(" ", p.statusWidth) + "\r" + text
	}
	p.statusWidth = statusWidth
	if p.err == nil && text != "" {
		_, p.err = io.WriteString(p.w, text)
	}
}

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
