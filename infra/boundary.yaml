AWSTemplateFormatVersion: "2010-09-09"
Description: A permissions boundary for a Sailplane stack, or for its role in a target account.

Parameters:
  WorkloadActions:
    Type: CommaDelimitedList
    Description: >-
      The most that a role from a manifest may do, such as logs:CreateLogStream,logs:PutLogEvents.
      Whoever writes manifests can come by all of it.
  BoundedPath:
    Type: String
    Default: /sailplane/
    AllowedPattern: ^/([\w+=,.@-]+/)*$
    Description: As in the Sailplane stack.

Resources:
  Boundary:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Path: /sailplane-system/
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Their own policies limit Sailplane's roles, and no manifest can put a role into their path.
          - Effect: Allow
            Action: "*"
            Resource: "*"
            Condition:
              ArnLike: {aws:PrincipalArn: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/sailplane-system/*"}
          - {Effect: Allow, Action: !Ref WorkloadActions, Resource: "*"}
          # Whatever the parameter says, no other role may change this account's IAM entities, or assume its roles.
          - Effect: Deny
            NotAction: [iam:CreateServiceLinkedRole, iam:Get*, iam:List*, iam:PassRole]
            Resource:
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:group/*"
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*"
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:mfa/*"
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/*"
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/*"
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*"
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:saml-provider/*"
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:user/*"
            Condition:
              ArnNotLike: {aws:PrincipalArn: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/sailplane-system/*"}
          - Effect: Deny
            Action: iam:PassRole
            NotResource:
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile${BoundedPath}*"
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role${BoundedPath}*"
              - !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/aws-service-role/*"

Outputs:
  PermissionsBoundary:
    Description: For the parameter of that name.
    Value: !Ref Boundary
