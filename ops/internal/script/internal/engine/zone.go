package engine

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for systems without a database of time zones

	"modernc.org/quickjs/intl"
)

// localZone returns the time zone that TZ names, or else the system's. Go alone would ignore TZ on Windows, and a
// fixed offset such as CST-8 everywhere.
func (e *engine) localZone() *time.Location {
	if e.zone != nil {
		return e.zone
	}
	e.zone = time.Local
	name := strings.TrimPrefix(os.Getenv("TZ"), ":")
	if name == "" || name[0] == '/' {
		return e.zone
	}
	if fixed := pattern(`^[A-Za-z]{3,}([+-]?\d\d?)$`).FindStringSubmatch(name); fixed != nil {
		hoursWest, _ := strconv.Atoi(fixed[1])
		name = fmt.Sprintf("Etc/GMT%+d", hoursWest)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		e.note(fmt.Sprintf("TZ is %.100q, which is no time zone such as Asia/Taipei, so local time is UTC.", os.Getenv("TZ")))
		zone = time.UTC
	}
	e.zone = zone
	return zone
}

func (e *engine) zoneOffset(_ value, a []value) value {
	moment := e.numberOf(a[0])
	if math.IsNaN(moment) { // an invalid date
		moment = 0
	}
	_, seconds := time.UnixMilli(int64(moment)).In(e.localZone()).Zone()
	return e.newInt(seconds * 1000)
}

// installIntl gives Intl the time zone that Date has.
func (e *engine) installIntl() error {
	if zone := e.localZone(); zone != time.Local {
		if intl.Register(e.vm, intl.TimeZone(zone.String())) == nil {
			return nil
		}
	}
	return intl.Register(e.vm)
}
