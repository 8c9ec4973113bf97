resource "aws_ecr_repository" "each" {
  count = var.size
  name  = "shop-${count.index}"
  tags  = { team = "shop" }
}

resource "aws_cloudwatch_log_group" "each" {
  count             = var.size
  name              = "shop-${count.index}"
  retention_in_days = 30
}

resource "aws_ssm_parameter" "each" {
  count          = var.size
  name           = "shop-${count.index}"
  type           = "String"
  insecure_value = "on"
}

resource "aws_iam_user" "each" {
  count = var.size
  name  = "shop-${count.index}"
}

resource "aws_route_table" "each" {
  count  = var.size
  vpc_id = aws_vpc.main.id
}
