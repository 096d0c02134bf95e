package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/series"
)

// trafficFlags specify how to parse a traffic file. They are the keys of [service.NAME.traffic].
type trafficFlags struct {
	series.Options
	zone string
}

func addTrafficFlags(cmd *cobra.Command) *trafficFlags {
	t, flags := &trafficFlags{}, cmd.Flags()
	flags.StringVar(&t.Column, "column", "", "take the traffic from the series `NAME`")
	flags.StringVar((*string)(&t.Unit), "unit", "", "the traffic's `UNIT`: count, per_second or per_minute")
	flags.StringVar(&t.zone, "timezone", "", "the `ZONE` of times that state none (default UTC)")
	flags.StringVar(&t.DateOrder, "date-order", "", "read 03/04/2026 in this `ORDER`: dmy, mdy or ymd")
	flags.StringVar(&t.From, "from", "", "begin the traffic at `TIME`")
	flags.StringVar(&t.To, "to", "", "end the traffic at `TIME`")
	flags.StringVar(&t.TargetGroup, "target-group", "", "take the requests of `NAME` from an ALB log")
	return t
}

func (t *trafficFlags) getOptions() (_ series.Options, err error) {
	if t.zone != "" {
		if t.Location, err = time.LoadLocation(t.zone); err != nil {
			err = fmt.Errorf("--timezone %s: unknown time zone; use an IANA name such as Asia/Tokyo", t.zone)
		}
	}
	return t.Options, err
}

// addFlagHint appends the flag that corresponds to the scenario key in err.
func (t *trafficFlags) addFlagHint(err error) error {
	if inputError, ok := errors.AsType[*inputfile.Error](err); ok && inputError.Key != "" {
		return fmt.Errorf("%w\nHere, give it with --%s", err, strings.ReplaceAll(inputError.Key, "_", "-"))
	}
	return err
}
