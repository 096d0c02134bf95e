package scenarios

import "testing"

func TestRegionSelectsListPrice(t *testing.T) {
	price := parseFirstService(t, minimalScenario, "price.region=EU-Central-1", "price.architecture=arm").Price
	assertEqual(t, []float64{price.VCPUHour, price.GBHour}, []float64{0.03725, 0.00409})
}

// AWS prices a vCPU at about 9.1 GB in every region, and ARM below x86, which exposes a mistyped digit.
func TestListPricesAreProportional(t *testing.T) {
	for region, prices := range listPrices {
		for architecture, price := range prices {
			if ratio := price.perVCPU / price.perGB; ratio < 9 || ratio > 9.2 || prices["arm"].perVCPU >= prices["x86"].perVCPU {
				t.Errorf("%s %s: %+v has a ratio of %.2f", region, architecture, price, ratio)
			}
		}
	}
}
