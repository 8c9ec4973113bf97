# A public subnet for the service, and two private ones for its database.
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: VPC
metadata:
  name: web
  namespace: web
spec:
  forProvider:
    region: us-east-1
    cidrBlock: 10.40.0.0/16
    enableDnsHostnames: true
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: Subnet
metadata:
  name: public-a
  namespace: web
  labels:
    tier: public
spec:
  forProvider:
    region: us-east-1
    availabilityZone: us-east-1a
    cidrBlock: 10.40.0.0/24
    vpcIdRef:
      name: web
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: Subnet
metadata:
  name: private-a
  namespace: web
  labels:
    tier: private
spec:
  forProvider:
    region: us-east-1
    availabilityZone: us-east-1a
    cidrBlock: 10.40.10.0/24
    vpcIdRef:
      name: web
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: Subnet
metadata:
  name: private-b
  namespace: web
  labels:
    tier: private
spec:
  forProvider:
    region: us-east-1
    availabilityZone: us-east-1b
    cidrBlock: 10.40.11.0/24
    vpcIdRef:
      name: web
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: InternetGateway
metadata:
  name: web
  namespace: web
spec:
  forProvider:
    region: us-east-1
    vpcIdRef:
      name: web
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: RouteTable
metadata:
  name: public
  namespace: web
spec:
  forProvider:
    region: us-east-1
    vpcIdRef:
      name: web
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: Route
metadata:
  name: internet
  namespace: web
spec:
  forProvider:
    region: us-east-1
    routeTableIdRef:
      name: public
    destinationCidrBlock: 0.0.0.0/0
    gatewayIdRef:
      name: web
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: RouteTableAssociation
metadata:
  name: public-a
  namespace: web
spec:
  forProvider:
    region: us-east-1
    routeTableIdRef:
      name: public
    subnetIdRef:
      name: public-a
