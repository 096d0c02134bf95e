package findings

import (
	"fmt"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// CodeKeepAliveTooShort is the code of the finding about a server that closes idle connections before its load balancer does.
const CodeKeepAliveTooShort Code = "keep-alive-too-short"

func init() {
	registerChecks(check{code: CodeKeepAliveTooShort, isStatic: true, detect: detectShortKeepAlive})
}

func detectShortKeepAlive(s service) []Finding {
	lb := &s.LoadBalancer
	if s.Kind != sim.Web || !lb.KeepAlive || s.PersistentTimeout == 0 || s.PersistentTimeout > lb.IdleTimeout {
		return nil
	}
	const margin = 5 * time.Second // that of Puma's default of 65 s over an ALB's 60 s
	timeout := toDuration(roundUp((lb.IdleTimeout + margin).Seconds()))
	f := Finding{Severity: Warning, IsOutsideModel: true, Title: "Puma closes idle connections before the load balancer does"}
	f.Message = fmt.Sprintf("Puma's persistent_timeout is %s, and the load balancer reuses a connection that has been idle for up to %s. "+
		"A request that is sent just as Puma closes its connection gets a 502. These errors are occasional, and no run shows them.",
		format.Duration(s.PersistentTimeout), format.Duration(lb.IdleTimeout))
	f.offer(newRemedy(s.setKey(timeout, "persistent_timeout"), "Set persistent_timeout %.0f in config/puma.rb.", timeout.Seconds()))
	return []Finding{f}
}
