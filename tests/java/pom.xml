<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars that tests/test_jvm*.py need. docs/jvm.md says how to fetch them. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>leadline</groupId>
  <artifactId>test-jars</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>com.github.haifengl</groupId>
      <artifactId>smile-core</artifactId>
      <version>3.1.1</version>
      <!-- Both libraries bring JavaCPP and OpenBLAS, in versions that cannot be mixed. -->
      <exclusions>
        <exclusion><groupId>org.bytedeco</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-nn</artifactId>
      <version>1.0.0-M2</version>
    </dependency>
    <dependency>
      <groupId>org.nd4j</groupId>
      <artifactId>nd4j-native-platform</artifactId>
      <version>1.0.0-M2</version>
      <exclusions>
        <exclusion><groupId>org.bytedeco</groupId><artifactId>mkl-platform</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
