package report

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
)

// buildBudgetBlocks shows the connection budget, once for variants that share one.
func buildBudgetBlocks[V any](variants []V, getBudget func(V) (name string, budget findings.Budget)) (blocks []document.Block) {
	var budgets []findings.Budget
	var variantsByIndex nameGroups[int]
	for _, variant := range variants {
		name, budget := getBudget(variant)
		index := slices.IndexFunc(budgets, func(other findings.Budget) bool { return reflect.DeepEqual(other, budget) })
		if index < 0 {
			index, budgets = len(budgets), append(budgets, budget)
		}
		variantsByIndex.addName(index, name)
	}
	for i, budget := range budgets {
		if len(budget.Services) == 0 {
			continue
		}
		heading := "Connection budget"
		if len(budgets) > 1 {
			heading += " of " + format.ShortList(variantsByIndex[i].names)
		}
		blocks = append(blocks, document.Heading(heading), buildBudgetTable(budget), buildBudgetNote(budget))
	}
	return blocks
}

func buildBudgetTable(budget findings.Budget) document.Table {
	table := document.Table{Header: []string{"Service", "At minimum", "At maximum", "In a deploy", "Safe max_tasks"}, LabelColumns: 1}
	for _, service := range budget.Services {
		formatProduct := func(tasks, connections int) string {
			return fmt.Sprintf("%dx%dx%d = %s", service.Workers, service.PerWorker, tasks, format.Integer(connections))
		}
		safeTasks := "any"
		if service.SafeTasks >= 0 {
			safeTasks = format.Integer(service.SafeTasks)
		}
		table.AddRow(service.Service, formatProduct(service.MinTasks, service.AtMin), formatProduct(service.MaxTasks, service.AtMax), formatProduct(service.DeployTasks, service.InDeploy), safeTasks)
	}
	if other := format.Integer(budget.OtherConnections); budget.OtherConnections > 0 {
		table.AddRow("other clients", other, other, other, "")
	}
	table.AddRow("total", format.Integer(budget.AtMin), format.Integer(budget.AtMax), format.Integer(budget.InDeploy), "")
	if budget.Limit == 0 { // there is no connection limit
		return table.WithoutColumn(4)
	}
	return table
}

func buildBudgetNote(budget findings.Budget) document.Text {
	text, limit := "Workers x connections x tasks. ", "max_connections"
	if budget.IsLimitedByPinning() {
		text, limit = text+"Each connection is pinned. ", "The pooler's size"
	} else if budget.Pooler != nil {
		limit = "The pooler's client limit"
	}
	switch {
	case budget.Limit == 0:
		text += limit + " is not given, so the total is not checked."
	case budget.InDeploy > budget.Limit:
		text += fmt.Sprintf("%s is %s: %s too few for a deploy at the maximum.", limit, format.Integer(budget.Limit), format.Integer(budget.InDeploy-budget.Limit))
	default:
		text += fmt.Sprintf("%s is %s: at least %s to spare.", limit, format.Integer(budget.Limit), format.Integer(budget.Limit-budget.InDeploy))
	}
	if pooler := budget.Pooler; pooler != nil {
		text += fmt.Sprintf(" At the database the pooler opens up to %s and other clients %s", format.Integer(pooler.PoolSize), format.Integer(pooler.OtherConnections))
		if pooler.MaxConnections > 0 {
			text += ", of " + format.Integer(pooler.MaxConnections) + " allowed"
		}
		text += "."
	}
	return document.Text(text)
}

type budgetJSON struct {
	Limit    int                          `json:"limit"`
	Other    int                          `json:"other"`
	AtMin    int                          `json:"at_min"`
	AtMax    int                          `json:"at_max"`
	InDeploy int                          `json:"in_deploy"`
	Services map[string]serviceBudgetJSON `json:"services"`
}

type serviceBudgetJSON struct {
	PerTask   int  `json:"per_task"`
	AtMin     int  `json:"at_min"`
	AtMax     int  `json:"at_max"`
	InDeploy  int  `json:"in_deploy"`
	SafeTasks *int `json:"safe_max_tasks,omitzero"`
}

func newBudgetJSON(budget findings.Budget) budgetJSON {
	output := budgetJSON{budget.Limit, budget.OtherConnections, budget.AtMin, budget.AtMax, budget.InDeploy, map[string]serviceBudgetJSON{}}
	for _, line := range budget.Services {
		service := serviceBudgetJSON{PerTask: line.PerTask, AtMin: line.AtMin, AtMax: line.AtMax, InDeploy: line.InDeploy}
		if line.SafeTasks >= 0 {
			service.SafeTasks = &line.SafeTasks
		}
		output.Services[line.Service] = service
	}
	return output
}
