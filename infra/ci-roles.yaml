AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  Two roles for GitHub Actions, reached by OpenID Connect: one that plans and one that syncs.
  Deploy it in the account and region of the Sailplane stack.

Parameters:
  Repository:
    Type: String
    AllowedPattern: ^[A-Za-z0-9_.@-]+/[A-Za-z0-9_.@-]+$
    Description: OWNER/NAME, exactly as the subject of the repository's tokens spells it after "repo:".
  PlanContext:
    Type: String
    Default: pull_request
    AllowedPattern: ^(pull_request|environment:[^*?]+|ref:refs/[^*?]+)$
    Description: The jobs that may plan. With environment:NAME, that environment's reviewers decide.
  DeployContext:
    Type: String
    Default: ref:refs/heads/main
    AllowedPattern: ^(environment:[^*?]+|ref:refs/[^*?]+)$
    Description: The jobs that may sync, and so have the reconciler's power.
  SailplaneStack:
    Type: String
    Default: sailplane
    AllowedPattern: ^[A-Za-z][A-Za-z0-9-]*$
    Description: The name of the Sailplane stack.
  Bucket:
    Type: String
    AllowedPattern: ^[a-z0-9][a-z0-9.-]+$
    Description: That stack's Bucket output.
  Table:
    Type: String
    AllowedPattern: ^[A-Za-z0-9_.-]+$
    Description: That stack's Table output.
  Prefix:
    Type: String
    AllowedPattern: ^([A-Za-z0-9_.-]+/)*$
    Description: >-
      This repository's own folder of the bucket, ending in a slash. The deploy role may change no other.
      Empty for the whole bucket, with every other repository's files.
  PlanReadsSecrets:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: When true, a plan can compare secrets, and whoever can plan can read every secret of the stack.
  PlanAssumableRoleArns:
    Type: CommaDelimitedList
    Default: ""
    Description: >-
      The roles in ProviderConfigs that the plan role may assume. Whoever can plan gets all that these roles allow,
      writes included.
  PlanPolicyArns:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::(aws|[0-9]{12}):policy/[\w+=.@/-]+)?$
    ConstraintDescription: must be the ARNs of managed policies, separated by commas
    Description: >-
      Managed policies that let a plan read provider kinds, such as AmazonRDSReadOnlyAccess. Whoever can plan gets all
      that they allow.
  OidcProviderArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::[0-9]{12}:oidc-provider/token\.actions\.githubusercontent\.com)?$
    Description: The account's OpenID Connect provider for GitHub, if it has one already. Otherwise one is created.

Conditions:
  CreatesOidcProvider: !Equals [!Ref OidcProviderArn, ""]
  PlanHidesSecrets: !Equals [!Ref PlanReadsSecrets, "false"]
  PlansProviderKinds: !Not [!Equals [!Join ["", !Ref PlanPolicyArns], ""]]
  PlanAssumesRoles: !Not [!Equals [!Join ["", !Ref PlanAssumableRoleArns], ""]]

Resources:
  OidcProvider:
    Type: AWS::IAM::OIDCProvider
    Condition: CreatesOidcProvider
    Properties:
      Url: https://token.actions.githubusercontent.com
      ClientIdList: [sts.amazonaws.com]

  PlanRole:
    Type: AWS::IAM::Role
    Properties:
      Description: Runs sailplane diff and sailplane sync --dry-run.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Federated: !If [CreatesOidcProvider, !Ref OidcProvider, !Ref OidcProviderArn]
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                token.actions.githubusercontent.com:sub: !Sub "repo:${Repository}:${PlanContext}"
      ManagedPolicyArns: !If [PlansProviderKinds, !Ref PlanPolicyArns, !Ref AWS::NoValue]
      Policies:
        - PolicyName: plan
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [cloudformation:DescribeStacks, cloudformation:ListStackResources]
                Resource: !Sub "arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${SailplaneStack}/*"
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}"
              - {Effect: Allow, Action: s3:ListBucket, Resource: !Sub "arn:${AWS::Partition}:s3:::${Bucket}"}
              # Any file: another one may be unread, or next in line for a resource that the plan withdraws.
              - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "arn:${AWS::Partition}:s3:::${Bucket}/*"}
              - Effect: Allow
                Action: kms:Decrypt
                Resource: !Sub "arn:${AWS::Partition}:kms:${AWS::Region}:${AWS::AccountId}:key/*"
                Condition: {StringEquals: {"aws:ResourceTag/sailplane:system": !Ref SailplaneStack}}
              - Effect: Allow
                Action: [secretsmanager:DescribeSecret, secretsmanager:GetSecretValue]
                Resource: !Sub "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:sailplane/${SailplaneStack}/*"
              # A manifest may adopt or observe a resource of any name, and most of these take no resource anyway.
              - Effect: Allow
                Action:
                  - autoscaling:DescribeAutoScalingGroups
                  - autoscaling:DescribeInstanceRefreshes
                  - autoscaling:DescribeLaunchConfigurations
                  - autoscaling:DescribeLifecycleHooks
                  - autoscaling:DescribeScalingActivities
                  - autoscaling:DescribeTrafficSources
                  - batch:DescribeComputeEnvironments
                  - batch:DescribeJobDefinitions
                  - batch:DescribeJobQueues
                  - batch:DescribeJobs
                  - batch:ListJobs
                  - ec2:DescribeAddresses
                  - ec2:DescribeImages
                  - ec2:DescribeInternetGateways
                  - ec2:DescribeLaunchTemplateVersions
                  - ec2:DescribeLaunchTemplates
                  - ec2:DescribeNatGateways
                  - ec2:DescribeNetworkAcls
                  - ec2:DescribeNetworkInterfaces
                  - ec2:DescribePlacementGroups
                  - ec2:DescribeRouteTables
                  - ec2:DescribeSecurityGroupRules
                  - ec2:DescribeSecurityGroups
                  - ec2:DescribeSubnets
                  - ec2:DescribeVpcAttribute
                  - ec2:DescribeVpcs
                  - ecs:DescribeTasks
                  - ecs:ListTasks
                  - elasticloadbalancing:DescribeInstanceHealth
                  - elasticloadbalancing:DescribeTargetHealth
                  - iam:GetAccountAuthorizationDetails
                  - iam:GetInstanceProfile
                  - iam:GetPolicy
                  - iam:GetPolicyVersion
                  - iam:GetRole
                  - iam:GetRolePolicy
                  - iam:ListAttachedRolePolicies
                  - iam:ListEntitiesForPolicy
                  - iam:ListInstanceProfilesForRole
                  - iam:ListPolicies
                  - iam:ListPolicyVersions
                  - iam:ListRolePolicies
                  - iam:ListRoles
                Resource: "*"
              - !If
                - PlansProviderKinds
                - {Effect: Allow, Action: [ec2:DescribeTags, tag:GetResources], Resource: "*"}
                - !Ref AWS::NoValue
              - !If
                - PlanAssumesRoles
                - {Effect: Allow, Action: [sts:AssumeRole, sts:TagSession], Resource: !Ref PlanAssumableRoleArns}
                - !Ref AWS::NoValue
              # A pull request can edit the workflow that holds this role.
              - !If
                - PlanHidesSecrets
                - {Effect: Deny, Action: [kms:Decrypt, secretsmanager:GetSecretValue], Resource: "*"}
                - !Ref AWS::NoValue

  DeployRole:
    Type: AWS::IAM::Role
    Properties:
      Description: Runs sailplane sync --prune --wait. Through the bucket, it has the reconciler's power.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Federated: !If [CreatesOidcProvider, !Ref OidcProvider, !Ref OidcProviderArn]
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                token.actions.githubusercontent.com:sub: !Sub "repo:${Repository}:${DeployContext}"
      Policies:
        - PolicyName: deploy
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: !Sub "arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${SailplaneStack}/*"
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}"
              - {Effect: Allow, Action: s3:ListBucket, Resource: !Sub "arn:${AWS::Partition}:s3:::${Bucket}"}
              - Effect: Allow
                Action: [s3:DeleteObject, s3:GetObject, s3:PutObject]
                Resource: !Sub "arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}*"
              # It encrypts the files that hold Secrets, and decrypts only their digests, to see which have changed.
              - Effect: Allow
                Action: kms:Decrypt
                Resource: !Sub "arn:${AWS::Partition}:kms:${AWS::Region}:${AWS::AccountId}:key/*"
                Condition:
                  StringEquals:
                    aws:ResourceTag/sailplane:system: !Ref SailplaneStack
                    kms:EncryptionContext:sailplane:part: digest
              - Effect: Allow
                Action: [kms:Encrypt, kms:GenerateDataKey]
                Resource: !Sub "arn:${AWS::Partition}:kms:${AWS::Region}:${AWS::AccountId}:key/*"
                Condition: {StringEquals: {"aws:ResourceTag/sailplane:system": !Ref SailplaneStack}}

Outputs:
  PlanRoleArn:
    Description: The repository's SAILPLANE_PLAN_ROLE variable.
    Value: !GetAtt PlanRole.Arn
  DeployRoleArn:
    Description: The repository's SAILPLANE_DEPLOY_ROLE variable.
    Value: !GetAtt DeployRole.Arn
