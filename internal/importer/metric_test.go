package importer

import (
	"fmt"
	"testing"

	"github.com/ecssim/ecssim/metrics"
)

const queueTimeTemplate = `Resources:
  Service: {Type: AWS::ECS::Service, Properties: {ServiceName: web, Cluster: main, LoadBalancers: [{ContainerPort: 80}]}}
  Target:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Properties: {ResourceId: service/main/web, MinCapacity: 1, MaxCapacity: 9, ServiceNamespace: ecs, ScalableDimension: "ecs:service:DesiredCount"}
  Step:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Properties:
      PolicyName: step
      ScalingTargetId: !Ref Target
      StepScalingPolicyConfiguration:
        StepAdjustments:
          - {MetricIntervalLowerBound: 0, MetricIntervalUpperBound: %[2]v, ScalingAdjustment: 1}
          - {MetricIntervalLowerBound: %[2]v, ScalingAdjustment: 2}
  Tracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Properties:
      PolicyName: tracking
      ScalingTargetId: !Ref Target
      TargetTrackingScalingPolicyConfiguration:
        TargetValue: %[2]v
        CustomizedMetricSpecification: {Namespace: App, Statistic: Average, %[1]s}
  Alarm:
    Type: AWS::CloudWatch::Alarm
    Properties: {Namespace: App, ExtendedStatistic: p95, Period: 60, EvaluationPeriods: 1, Threshold: %[2]v,
      ComparisonOperator: GreaterThanThreshold, AlarmActions: [!Ref Step], %[1]s}
`

func TestQueueTimeIsConvertedToSeconds(t *testing.T) {
	for _, c := range []struct {
		properties         string
		threshold, seconds float64
		note               string
	}{
		{"MetricName: RequestQueueTime, Unit: Milliseconds", 2, 0.002, ""},
		{"MetricName: RequestQueueTime, Unit: Seconds", 8, 8, ""},
		{"MetricName: request_queue_time_ms", 2, 0.002, ""},
		{"MetricName: RequestQueueTimeSeconds", 8, 8, ""},
		{"MetricName: queue-time", 100, 0.1, "is in milliseconds"},
		{"MetricName: QueueTime", 0.1, 0.1, "is in seconds"},
	} {
		r := mustImport(t, Options{}, writeFile(t, "stack.yaml", fmt.Sprintf(queueTimeTemplate, c.properties, c.threshold)))
		policies := r.variants[0].Config.Services[0].Policies
		if len(policies) != 2 {
			t.Fatalf("%s: %d policies, expected 2", c.properties, len(policies))
		}
		step, tracking := policies[0].Step, policies[1].TargetTracking
		if step.Metric.Name != metrics.QueueTime || *step.Steps[0].Above != c.seconds || *step.Steps[1].Above != 2*c.seconds || tracking.Target != c.seconds {
			t.Errorf("%s: steps from %v and %v on %s, and a target of %v; expected %v s", c.properties,
				*step.Steps[0].Above, *step.Steps[1].Above, step.Metric.Name, tracking.Target, c.seconds)
		}
		if c.note != "" {
			r.assertNotes(t, c.note)
		}
	}
}
