# ../shop-plan.json is this configuration's plan, from Terraform 1.15.5 and the AWS provider 6.46.0:
#   terraform plan -out tfplan && terraform show -json tfplan
# It keeps planned_values, configuration and each change's after_unknown. Planning needs no account.
provider "aws" {
  region                      = "eu-west-1"
  access_key                  = "mock"
  secret_key                  = "mock"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_region_validation      = true
  skip_requesting_account_id  = true
}

variable "environment" { type = string }

variable "services" {
  type = map(object({
    cpu      = optional(number, 512)
    limits   = object({ min = number, max = optional(number, 6) })
    command  = optional(list(string))
    targets  = optional(map(number), {})
    is_web   = optional(bool, false)
    settings = optional(map(string), {})
  }))
}

locals {
  prefix = join("-", ["shop", substr(var.environment, 0, 4)])
}

resource "aws_ecs_cluster" "main" {
  name = local.prefix
}

resource "aws_lb" "main" {
  name         = local.prefix
  subnets      = ["subnet-1", "subnet-2"]
  idle_timeout = 75
}

resource "aws_lb_target_group" "web" {
  name                          = "${local.prefix}-web"
  port                          = 3000
  protocol                      = "HTTP"
  target_type                   = "ip"
  vpc_id                        = "vpc-1"
  load_balancing_algorithm_type = "least_outstanding_requests"

  health_check {
    path    = "/up"
    timeout = 4
  }
}

resource "aws_db_instance" "main" {
  identifier     = local.prefix
  engine         = "postgres"
  instance_class = format("db.m6g.%s", var.environment == "production" ? "xlarge" : "large")
}

module "service" {
  source   = "./modules/service"
  for_each = var.services

  name          = "${local.prefix}-${each.key}"
  cluster       = aws_ecs_cluster.main.name
  cpu           = each.value.cpu
  limits        = each.value.limits
  targets       = each.value.targets
  target_groups = each.value.is_web ? [aws_lb_target_group.web.arn] : []
  containers = templatefile("${path.module}/templates/containers.json.tftpl", {
    command  = each.value.command
    settings = merge({ RAILS_MAX_THREADS = 3 }, each.value.settings)
  })
}

resource "aws_appautoscaling_policy" "latency" {
  name               = "latency"
  policy_type        = "StepScaling"
  resource_id        = module.service["web"].resource_id
  scalable_dimension = "ecs:service:DesiredCount"
  service_namespace  = "ecs"

  step_scaling_policy_configuration {
    adjustment_type = "ChangeInCapacity"
    cooldown        = 2 * 60

    dynamic "step_adjustment" {
      for_each = [0, 0.5, 1.5]
      iterator = bound
      content {
        metric_interval_lower_bound = bound.value
        metric_interval_upper_bound = try([0.5, 1.5][bound.key], null)
        scaling_adjustment          = pow(2, bound.key)
      }
    }
  }
}

resource "aws_cloudwatch_metric_alarm" "latency" {
  alarm_name          = "${local.prefix}-latency"
  namespace           = "AWS/ApplicationELB"
  metric_name         = "TargetResponseTime"
  extended_statistic  = "p95"
  period              = 60
  evaluation_periods  = 3
  datapoints_to_alarm = 2
  threshold           = 0.8
  comparison_operator = "GreaterThanOrEqualToThreshold"
  alarm_actions       = [aws_appautoscaling_policy.latency.arn]
  dimensions = {
    LoadBalancer = aws_lb.main.arn_suffix
    TargetGroup  = aws_lb_target_group.web.arn_suffix
  }
}
