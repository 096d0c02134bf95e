variable "name" {}
variable "cluster" {}
variable "cpu" { type = number }
variable "limits" {}
variable "targets" { type = map(number) }
variable "target_groups" { type = list(string) }
variable "containers" { type = string }

resource "aws_ecs_task_definition" "this" {
  family                   = var.name
  cpu                      = var.cpu
  memory                   = max(2048, var.cpu * 2)
  network_mode             = "awsvpc"
  requires_compatibilities = ["FARGATE"]
  container_definitions    = var.containers
}

resource "aws_ecs_service" "this" {
  name            = var.name
  cluster         = var.cluster
  task_definition = aws_ecs_task_definition.this.arn
  desired_count   = var.limits.min
  launch_type     = "FARGATE"

  dynamic "load_balancer" {
    for_each = var.target_groups
    content {
      target_group_arn = load_balancer.value
      container_name   = "app"
      container_port   = 3000
    }
  }
}

resource "aws_appautoscaling_target" "this" {
  min_capacity       = var.limits.min
  max_capacity       = var.limits.max
  resource_id        = "service/${var.cluster}/${aws_ecs_service.this.name}"
  scalable_dimension = "ecs:service:DesiredCount"
  service_namespace  = "ecs"
}

resource "aws_appautoscaling_policy" "this" {
  for_each           = var.targets
  name               = "${var.name}-${lower(each.key)}"
  policy_type        = "TargetTrackingScaling"
  resource_id        = aws_appautoscaling_target.this.resource_id
  scalable_dimension = aws_appautoscaling_target.this.scalable_dimension
  service_namespace  = aws_appautoscaling_target.this.service_namespace

  target_tracking_scaling_policy_configuration {
    target_value      = each.value
    scale_in_cooldown = 240

    predefined_metric_specification {
      predefined_metric_type = "ECSServiceAverage${each.key}Utilization"
    }
  }
}

output "resource_id" { value = aws_appautoscaling_target.this.resource_id }
