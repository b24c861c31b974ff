<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.gemmguard</groupId>
  <artifactId>mutants</artifactId>
  <version>1</version>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <set>heldout</set>
    <guards>${set}</guards>
    <junit.version>5.14.5</junit.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.gemmguard</groupId>
      <artifactId>gemmguard</artifactId>
      <version>0.1.0</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>${junit.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- Maven 3.8's own defaults predate Java 17 and JUnit 5. -->
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.16.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.6.1</version>
      </plugin>
      <plugin>
        <groupId>org.pitest</groupId>
        <artifactId>pitest-maven</artifactId>
        <version>1.30.2</version>
        <dependencies>
          <dependency>
            <groupId>org.pitest</groupId>
            <artifactId>pitest-junit5-plugin</artifactId>
            <version>1.2.3</version>
          </dependency>
        </dependencies>
        <configuration>
          <targetClasses>mutants.${set}.*</targetClasses>
          <targetTests>mutants.${guards}.*</targetTests>
          <mutators>STRONGER,INLINE_CONSTS</mutators>
          <!-- PIT counts a timeout as a kill, so a slow machine must not cause one. -->
          <timeoutConstant>30000</timeoutConstant>
          <outputFormats>XML</outputFormats>
          <features>+EXPORT</features>
          <reportsDirectory>${project.build.directory}/pit-${guards}</reportsDirectory>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
